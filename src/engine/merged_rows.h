#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "dray/job.h"
#include "engine/parcel.h"
#include "engine/shuffle/shuffle.h"

namespace dray {

// The first `rows` rows of a sorted shuffle. One thread merges; each unit decodes a block, and
// calls `finish` on it.
Units merged_rows(std::shared_ptr<Shuffle> shuffle, std::uint64_t rows, Progress& progress,
                  std::function<void(const ShuffleBlock&, Parcel&)> finish);

}  // namespace dray
