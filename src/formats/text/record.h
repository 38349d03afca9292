#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "dray/buffer.h"
#include "formats/text/dialect.h"

// Tokenized text, a record and a field at a time: what the vectorized loops are a short cut for.
namespace dray::text {

// Where the text from `start` ends, given the position of its record's newline.
std::size_t before_line_end(const char* text, std::size_t start, std::size_t newline,
                            const Syntax& syntax);

// The field between two separators, as it is written.
std::string_view field_between(std::string_view text, std::uint32_t before, std::uint32_t after,
                               const Syntax& syntax);

class Record {
 public:
  // The record of `tokens` that follows the separator `first` and ends at `newline`.
  Record(std::string_view text, const Tokens& tokens, std::size_t first, std::uint32_t newline,
         const Syntax& syntax);

  std::size_t size() const { return separators_.size() - 1; }
  std::string_view field(std::size_t index) const {
    return field_between(text_, separators_[index], separators_[index + 1], *syntax_);
  }
  std::size_t offset() const { return separators_.front() + 1U; }
  // Without its line end.
  std::string_view text() const;

  // Whether the fields from `first` on hold only padding, or a pair of quotes.
  bool is_empty_from(std::size_t first) const;
  bool has_only_delimiters() const;

 private:
  std::string_view text_;
  std::span<const std::uint32_t> separators_;
  const Syntax* syntax_;
};

enum class FieldForm : std::uint8_t { plain, quoted, null, malformed };

// Appends the value that a field spells.
FieldForm decode_field(std::string_view field, const Dialect& dialect, Bytes& out);

// Without the Ctrl-Z that ends a DOS file. `text` is whole records.
std::string_view without_end_mark(std::string_view text);

}  // namespace dray::text
