#pragma once

#include <cstddef>
#include <memory>
#include <orc/Vector.hh>
#include <vector>

#include "formats/columnar/layout.h"

// The library's vectors as columns. They must be its tight ones, with dictionaries decoded.
namespace dray::columnar {

struct VectorRows {
  const orc::ColumnVectorBatch& vector;
  std::size_t first;
  std::size_t count;
};

// How a stripe was written.
struct StripeTraits {
  std::shared_ptr<const Clock> wall_clock;  // Null where no column needs it.
  std::shared_ptr<const Clock> instant_clock;
  bool short_decimals_have_scales = true;  // Each its own, before version 2 of the format.
};

// See refine() for the faults.
Column import_vector(const VectorRows& rows, const Layout& layout, const StripeTraits& stripe,
                     std::vector<Fault>& faults);

// About the bytes that import_vector() would give. A dictionary can make this far more than the
// vector holds.
std::size_t imported_bytes(const VectorRows& rows);

}  // namespace dray::columnar
