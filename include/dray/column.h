#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "dray/buffer.h"
#include "dray/type.h"

namespace dray {

using RowList = std::vector<std::uint32_t>;

// An array in Arrow's memory layout, with booleans as bytes. Immutable and cheap to copy.
// A NULL's slot holds zero or no bytes.
struct Column {
  Type type;
  std::size_t rows = 0;
  Buffer validity;  // A bit per row, set where there is a value; empty when none is NULL.
  Buffer offsets;   // rows + 1 int32, into `values` or the child. The first need not be 0.
  Buffer values;
  std::vector<Column> children;

  bool has_nulls() const { return !validity.empty(); }
  bool is_null(std::size_t row) const {
    return has_nulls() && (validity.as<std::uint8_t>()[row / 8] >> (row % 8) & 1) == 0;
  }
  template <class T>
  T value(std::size_t row) const {
    return load<T>(values.data() + row * sizeof(T));
  }
  std::size_t offset(std::size_t row) const {
    return static_cast<std::size_t>(offsets.as<std::int32_t>()[row]);
  }
  std::string_view text(std::size_t row) const {
    return {values.data() + offset(row), offset(row + 1) - offset(row)};
  }
  std::size_t bytes() const;
};

// Collects the positions of NULLs, and costs nothing where there are none.
class ValidityBuilder {
 public:
  void set_null(std::size_t row);
  Buffer finish(std::size_t rows);

 private:
  Bytes bits_;
};

// Builds a column a value at a time. Hot loops fill Bytes and a ValidityBuilder themselves.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(Type type);

  std::size_t rows() const { return rows_; }
  std::size_t bytes() const;

  void append_null();
  // T has the width of the type.
  template <class T>
  void append_value(const T& value) {
    values_.append_value(value);
    ++rows_;
  }
  // A value of a bytes type, or the bytes of a fixed-width value.
  void append_bytes(std::string_view bytes);
  // For nested types: append to the children, then end the value.
  ColumnBuilder& child(std::size_t index) { return children_[index]; }
  void end_nested();
  void append_from(const Column& column, std::size_t row);

  // Leaves the builder empty and ready for more.
  Column finish();

 private:
  void append_offset(std::size_t offset);

  Type type_;
  std::size_t width_;
  std::size_t rows_ = 0;
  ValidityBuilder validity_;
  Bytes offsets_;
  Bytes values_;
  std::vector<ColumnBuilder> children_;
};

// The listed rows, in that order.
Column take(const Column& column, std::span<const std::uint32_t> rows);

}  // namespace dray
