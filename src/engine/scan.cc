#include "engine/scan.h"

#include <algorithm>

#include "dray/error.h"

namespace dray {
namespace {

constexpr std::uint64_t kMostSplits = std::uint64_t{1} << (64 - kRecordBits);

Parcel parcel_of(Batch batch, std::uint64_t split_number) {
  const Place first = split_number << kRecordBits;
  for (Place& place : batch.places) place |= first;
  Parcel parcel{.rows_read = batch.rows() + batch.rejects.size()};
  for (Reject& reject : std::exchange(batch.rejects, {})) {
    reject.place |= first;
    parcel.rejections.push_back({std::move(reject)});
  }
  parcel.batch = std::move(batch);
  return parcel;
}

}  // namespace

Unit read_split(const Source& source, Split split, std::uint64_t number,
                std::vector<std::size_t> columns) {
  if (number >= kMostSplits) {
    throw Error(Code::limit, source.name(), "it has too many splits", "raise --split-size");
  }
  const std::size_t bytes = split.bytes.size();
  auto next = [&source, split = std::move(split), number, columns = std::move(columns),
               reader = std::shared_ptr<Reader>()]() mutable -> std::optional<Parcel> {
    if (!reader) reader = source.open(split, columns);
    std::optional<Batch> batch = reader->next();
    if (!batch) return std::nullopt;
    Parcel parcel = parcel_of(std::move(*batch), number);
    // Nothing tells how far a reader has come, so a split of many batches counts by estimate.
    parcel.weight =
        split.bytes.empty() ? std::min<std::uint64_t>(split.weight, parcel.bytes()) : split.weight;
    split.weight -= parcel.weight;
    return parcel;
  };
  return {std::move(next), bytes};
}

Units read_source(const Source& source, std::size_t split_bytes, std::vector<std::size_t> columns) {
  return
      [&source, splitter = std::shared_ptr<Splitter>(source.split(split_bytes)),
       columns = std::move(columns), number = std::uint64_t{0}]() mutable -> std::optional<Unit> {
        std::optional<Split> split = splitter->next();
        if (!split) return std::nullopt;
        return read_split(source, std::move(*split), number++, columns);
      };
}

std::vector<std::size_t> positions_of(const std::vector<bool>& wanted) {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i]) positions.push_back(i);
  }
  return positions;
}

Locator::Locator(const Source& source, std::size_t split_bytes)
    : source_(source),
      units_(read_source(source, split_bytes,
                         positions_of(std::vector(source.schema().size(), true)))) {}

Location Locator::locate(Place place) {
  for (; next_split_ <= split_of(place); ++next_split_) {
    unit_ = units_();
    batch_ = {};
  }
  while (batch_.places.empty() || batch_.places.back() < place) {
    std::optional<Parcel> parcel = unit_ ? unit_->next() : std::nullopt;
    if (!parcel) throw Error(Code::bad_input, source_.name(), "it changed while it was read");
    batch_ = std::move(parcel->batch);
  }
  Location location = batch_.origin ? batch_.origin->locate(record_of(place))
                                    : Location{source_.name(), record_of(place) + 1};
  const auto row = std::ranges::lower_bound(batch_.places, place) - batch_.places.begin();
  if (!location.record) {
    location.record = rows_as_json(batch_, source_.schema(), {static_cast<std::uint32_t>(row)})[0];
  }
  return location;
}

}  // namespace dray
