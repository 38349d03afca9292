#pragma once

#include <cstddef>
#include <span>

#include "dray/batch.h"

namespace dray {

struct SortColumn {
  std::size_t column = 0;  // Not of a nested type.
  bool descending = false;
  bool nulls_first = false;
};

// A binary column whose values compare, as bytes, the way SQL orders these columns. None is the
// beginning of another.
Column sort_key(const Batch& batch, std::span<const SortColumn> columns);

}  // namespace dray
