#pragma once

#include <cstddef>
#include <span>

#include "dray/verdict.h"

namespace dray::verifying {

// A row of columns of bytes; without columns, no row.
struct TextRow {
  std::span<const Column> columns;
  std::size_t row = 0;
};

// Sets the values of both sides, and the columns in which they differ. Of a long value it keeps
// the beginning, or the part where the two begin to differ.
void show_values(TextRow job, TextRow target, Difference& difference);

}  // namespace dray::verifying
