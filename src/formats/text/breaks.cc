#include "formats/text/breaks.h"

#include <algorithm>
#include <utility>

#include "formats/text/special_rows.h"

namespace dray::text {

Breaks::Breaks(std::string delimiter, InstructionSet set)
    : delimiter_(std::move(delimiter)), first_bytes_{'\n', '\r', delimiter_[0]}, set_(set) {}

Breaks Breaks::with(char separator) const {
  Breaks more = *this;
  more.first_bytes_ += separator;
  return more;
}

std::size_t Breaks::length_at(std::string_view rest) const {
  if (rest[0] != delimiter_[0]) return first_bytes_.find(rest[0]) == std::string::npos ? 0 : 1;
  // The end of a value and the start of the next delimiter may make another.
  const std::string_view delimiter = delimiter_;
  const std::size_t size = std::min(rest.size(), delimiter.size());
  const bool makes_one =
      rest.starts_with(delimiter.substr(0, size)) && delimiter.starts_with(delimiter.substr(size));
  return makes_one ? size : 0;
}

bool Breaks::occur_in(std::string_view value) const {
  for (; !value.empty(); value.remove_prefix(1)) {
    if (length_at(value) > 0) return true;
  }
  return false;
}

Column Breaks::replaced(const Column& text, std::string_view replacement) const {
  return rewritten(text, first_bytes_, set_, [&](std::string_view value, Bytes& out) {
    while (!value.empty()) {
      const std::size_t length = length_at(value);
      out.append(length > 0 ? replacement : value.substr(0, 1));
      value.remove_prefix(std::max<std::size_t>(length, 1));
    }
  });
}

}  // namespace dray::text
