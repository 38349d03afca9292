#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dray/batch.h"

// Turns serialized Writables into columns, and back.
namespace dray::sequencefile {

struct Writable {
  enum class Form : std::uint8_t {
    nothing,
    fixed,  // Big-endian.
    vint,
    text,    // After its length, as a vint.
    bytes,   // After its length, as an int32.
    opaque,  // Of another class, and kept as it is serialized.
  };

  std::string name;  // Java's, in full.
  Form form = Form::opaque;
  Kind kind = Kind::binary;

  // By its full name, or that of a standard class without its package.
  static Writable named(std::string_view name);
  // The class that keeps every value of the type.
  static Writable holding(const Type& type);
  static std::vector<std::string> standard_names();

  std::string_view short_name() const;
  Type type() const { return {.kind = kind, .only_null = form == Form::nothing}; }

  // The cells are padded. One that is not of this class becomes NULL, and adds a Fault. Text is not
  // checked to be UTF-8.
  Column decode(std::span<const std::string_view> cells, std::vector<Fault>& faults) const;
};

// Writes the values of one column, which has the Writable's type, or any bytes type for Text.
class Serializer {
 public:
  Serializer(const Writable& writable, Column column)
      : form_(writable.form), width_(column.type.width()), column_(std::move(column)) {}

  std::size_t most_bytes(std::size_t row) const;
  // `to` has room for most_bytes(), and is padded. Returns the end.
  char* write(char* to, std::size_t row) const;

 private:
  Writable::Form form_;
  std::size_t width_;
  Column column_;
};

}  // namespace dray::sequencefile
