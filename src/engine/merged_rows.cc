#include "engine/merged_rows.h"

#include <algorithm>

namespace dray {

Units merged_rows(std::shared_ptr<Shuffle> shuffle, std::uint64_t rows, Progress& progress,
                  std::function<void(const ShuffleBlock&, Parcel&)> finish) {
  progress.rows_merged = 0;
  progress.rows_sorted = rows;
  progress.phase = Progress::Phase::writing;
  return [shuffle = std::move(shuffle), wanted = rows, &progress,
          finish = std::move(finish)]() mutable -> std::optional<Unit> {
    std::optional<ShuffleBlock> block = wanted > 0 ? shuffle->next() : std::nullopt;
    if (!block) return std::nullopt;
    const std::size_t kept = std::min<std::uint64_t>(block->rows, wanted);
    wanted -= kept;
    progress.rows_merged += kept;
    const auto decode = [shuffle, finish, kept, block = *block] {
      Parcel parcel{.batch = shuffle->decode(block)};
      if (kept < block.rows) parcel.batch = take(parcel.batch, all_but({}, kept));
      finish(block, parcel);
      return parcel;
    };
    return unit_of(decode, block->records.size());
  };
}

}  // namespace dray
