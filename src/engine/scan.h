#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "dray/source.h"
#include "engine/parcel.h"

namespace dray {

inline std::uint64_t record_of(Place place) { return place & ((Place{1} << kRecordBits) - 1); }
inline std::uint64_t split_of(Place place) { return place >> kRecordBits; }

// Reads the split of that number. The source must outlive the unit.
Unit read_split(const Source& source, Split split, std::uint64_t number,
                std::vector<std::size_t> columns);

Units read_source(const Source& source, std::size_t split_bytes, std::vector<std::size_t> columns);

// The positions that are set.
std::vector<std::size_t> positions_of(const std::vector<bool>& wanted);

// Finds rows again after a sort has parted them from their origin, by reading their splits again.
class Locator {
 public:
  Locator(const Source& source, std::size_t split_bytes);

  // Places must not fall from one call to the next.
  Location locate(Place place);

 private:
  const Source& source_;
  Units units_;
  std::uint64_t next_split_ = 0;
  std::optional<Unit> unit_;
  Batch batch_;
};

}  // namespace dray
