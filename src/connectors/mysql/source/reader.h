#pragma once

#include <memory>
#include <vector>

#include "connectors/mysql/source/reading.h"

namespace dray::mysql::source {

// As Source::open(). With `may_replay`, any reading of the piece gives its rows in one order.
std::unique_ptr<Reader> open_reader(std::shared_ptr<Reading> reading, Piece piece,
                                    const std::vector<std::size_t>& columns, bool may_replay);

}  // namespace dray::mysql::source
