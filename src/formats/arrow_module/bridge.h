#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "dray/error.h"
#include "dray/format.h"
#include "formats/columnar/errors.h"
#include "formats/columnar/layout.h"

// Arrow's errors, files and types in our terms, and ours in Arrow's.
namespace dray::columnar {

// Rethrows an Error that passed through Arrow as it was; else throws Arrow's message.
void check(const arrow::Status& status);

template <class T>
T unwrap(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).MoveValueUnsafe();
}

// Carries an Error through Arrow, which is not written for exceptions.
arrow::Status status_of(const Error& error);

// Pads each buffer, and refuses one of more than `max_bytes`. Must outlive them.
std::shared_ptr<arrow::MemoryPool> padded_pool(std::string file, std::size_t max_bytes);

// Its buffers are padded. It refuses to read more than `max_read` bytes at once.
std::shared_ptr<arrow::io::RandomAccessFile> arrow_file(
    std::shared_ptr<const RandomAccessFile> file, std::string name, std::size_t max_read);

std::shared_ptr<arrow::Buffer> arrow_buffer(Buffer buffer);

// The type without its dictionary, run-end encoding or extension.
const arrow::DataType& storage_of(const arrow::DataType& type);

// Throws, naming the file and column, for a type that cannot be carried exactly.
Layout layout_of(const arrow::Field& field, const std::string& file);

// Every field may be NULL, but for a map's keys.
std::shared_ptr<arrow::Schema> arrow_schema(const Schema& schema);

// Arrow's own readers refuse a type that is nested deeper.
inline constexpr std::size_t kMaxArrowNesting = 63;
std::size_t nesting_of(const Type& type);

}  // namespace dray::columnar
