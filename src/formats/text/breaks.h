#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "dray/column.h"
#include "formats/text/simd.h"

namespace dray::text {

inline bool is_text(const Type& type) { return type.is_bytes() && type.kind != Kind::binary; }

// What would end an unquoted value early: a line end, the delimiter, or one of some other bytes.
class Breaks {
 public:
  Breaks(std::string delimiter, InstructionSet set);

  Breaks with(char separator) const;

  // Each break begins with one of these.
  const std::string& first_bytes() const { return first_bytes_; }
  // The length of the one that the rest of a value begins with, or 0.
  std::size_t length_at(std::string_view rest) const;
  bool occur_in(std::string_view value) const;

  Column replaced(const Column& text, std::string_view replacement) const;

 private:
  std::string delimiter_;
  std::string first_bytes_;
  InstructionSet set_;
};

}  // namespace dray::text
