#pragma once

#include <memory>

#include "formats/text/dialect.h"
#include "formats/text/speller.h"

namespace dray::text::hive {

std::unique_ptr<Speller> make_speller(Dialect dialect, Spelling spelling, bool has_header,
                                      InstructionSet set);

}  // namespace dray::text::hive
