#pragma once

#include <cstddef>
#include <string_view>

#include "dray/column.h"
#include "formats/text/scan.h"

namespace dray::text {

inline std::string_view all_values(const Column& text) {
  if (text.rows == 0) return {};
  return {text.values.data() + text.offset(0), text.offset(text.rows) - text.offset(0)};
}

// Tells, for rising rows, which values hold one of some bytes.
class SpecialRows {
 public:
  SpecialRows(const Column& text, std::string_view bytes, InstructionSet set)
      : text_(&text),
        base_(text.rows == 0 ? 0 : text.offset(0)),
        finder_(all_values(text), bytes, set),
        next_(finder_.next(0)),
        any_(next_ < all_values(text).size()) {}

  bool any() const { return any_; }
  // Must be asked of every row in turn.
  bool holds(std::size_t row) {
    const std::size_t end = text_->offset(row + 1) - base_;
    if (next_ >= end) return false;
    next_ = finder_.next(end);
    return true;
  }

 private:
  const Column* text_;
  std::size_t base_;
  ByteFinder finder_;
  std::size_t next_;
  bool any_;
};

// The column with `change` applied to each value that holds one of the bytes. It takes the value,
// and Bytes to append the new one to.
template <class Change>
Column rewritten(const Column& text, std::string_view bytes, InstructionSet set,
                 const Change& change) {
  SpecialRows special(text, bytes, set);
  if (!special.any()) return text;
  ColumnBuilder out(text.type);
  Bytes changed;
  for (std::size_t row = 0; row < text.rows; ++row) {
    if (!special.holds(row)) {
      out.append_from(text, row);
      continue;
    }
    changed.clear();
    change(text.text(row), changed);
    out.append_bytes(changed.view());
  }
  return out.finish();
}

}  // namespace dray::text
