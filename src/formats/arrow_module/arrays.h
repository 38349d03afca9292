#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "formats/columnar/layout.h"

// Arrow's arrays as columns, and the reverse. Bytes are shared where the layouts agree.
namespace dray::columnar {

// Some rows of an array, which has passed full validation but for its text and numbers. `owner`
// keeps its buffers, and kPadding after each, alive. See refine() for the faults.
Column import_array(const arrow::ArrayData& array, std::int64_t first, std::size_t rows,
                    const Layout& layout, const std::shared_ptr<const void>& owner,
                    std::vector<Fault>& faults);

// About the bytes that import_array() would give, or some number past `limit`. Dictionaries, runs
// and views can make this far more than the array holds.
std::size_t imported_bytes(const arrow::ArrayData& array, std::int64_t first, std::size_t rows,
                           std::size_t limit);

// `type` is from arrow_schema().
std::shared_ptr<arrow::ArrayData> export_column(const Column& column,
                                                const std::shared_ptr<arrow::DataType>& type);

// A copy whose strings are binary and whose numbers are bare, so that validating it checks only the
// structure, and one bad value costs a row and not the file.
std::shared_ptr<arrow::ArrayData> structure_of(const arrow::ArrayData& array);

}  // namespace dray::columnar
