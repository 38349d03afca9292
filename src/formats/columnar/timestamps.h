#pragma once

#include <span>
#include <vector>

#include "core/values/civil.h"
#include "formats/columnar/layout.h"

namespace dray::columnar {

// Seconds since 1970 and nanoseconds: more than any one of our types can hold.
using Stamp = values::Seconds;

// Takes any number of nanoseconds.
inline Stamp stamp_of(std::int64_t seconds, std::int64_t nanos) {
  return {seconds + values::floor_divide(nanos, values::kNanos),
          static_cast<int>(values::floor_remainder(nanos, values::kNanos))};
}

// A column of `layout.type`, with the rows and NULLs of `shape` and a stamp for each. `clock` may
// be null. Faults are as for refine().
Column timestamps(const Column& shape, std::span<const Stamp> stamps, const Layout& layout,
                  const Clock* clock, std::vector<Fault>& faults);

}  // namespace dray::columnar
