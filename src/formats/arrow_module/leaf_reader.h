#pragma once

#include <parquet/column_reader.h>

#include <memory>
#include <stdexcept>
#include <vector>

#include "formats/arrow_module/levels.h"

namespace dray::columnar {

// What a slot counts for beside its value: its levels, or later its offset.
inline constexpr std::size_t kSlotBytes = 4;

// Reads one column chunk a few rows at a time, and stops at a size. Arrow's array reader only stops
// at a number of rows, and a small dictionary page can stand for gigabytes of them.
class LeafReader {
 public:
  static std::unique_ptr<LeafReader> open(const std::shared_ptr<parquet::ColumnReader>& chunk,
                                          std::size_t max_row_bytes);
  virtual ~LeafReader() = default;

  // Reads ahead until it holds `rows` whole rows or, with one at least, `bytes`. Returns how many
  // rows it holds: 0 at the chunk's end.
  virtual std::size_t fill(std::size_t rows, std::size_t bytes) = 0;
  // Hands over the first of them.
  virtual LeafRows take(std::size_t rows) = 0;
};

// Thrown by fill() before it holds much more of one row than the limit.
struct RowTooLarge : std::exception {};

}  // namespace dray::columnar
