#pragma once

#include <memory>

#include "dray/format.h"
#include "formats/text/dialect.h"

namespace dray::text {

std::unique_ptr<Encoder> make_encoder(const EncodeContext& context, const Dialect& dialect,
                                      InstructionSet set = best_instructions());

}  // namespace dray::text
