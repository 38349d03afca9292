#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "dray/buffer.h"
#include "formats/text/simd.h"

// Finds the structure of text. Every text given here must be padded, as a Buffer's is.
namespace dray::text {

// Where fields and records end. The default is a record per line.
//
// A quote opens only at the start of a field, or straight after a closing quote, which doubles it.
// Anywhere else it is an ordinary byte.
struct Syntax {
  std::string delimiter;  // Empty where a record is one field.
  std::optional<char> quote;
  std::optional<char> escape;  // Makes the next byte an ordinary one.
  char newline = '\n';         // A CR before it, or before the end of the text, belongs to it.
  bool padded = false;         // Spaces may stand around a quoted field.
};

// The whole records that a text begins with.
struct Boundary {
  std::size_t size = 0;
  std::size_t lines = 0;
  bool in_quotes = false;  // The text itself ends inside quotes.
};

Boundary last_boundary(std::string_view text, const Syntax& syntax,
                       InstructionSet set = best_instructions());

// The positions of the separators in some records.
struct Tokens {
  // The last byte of each delimiter, and each record's newline. The first entry is -1, so that
  // every field lies between two entries. A last record without newline ends at the text's size.
  std::span<const std::uint32_t> separators;
  std::span<const std::uint32_t> newlines;  // Those of `separators` that end a record.
  std::size_t size = 0;                     // Of the records, with their line ends.

  // These may also take in the bytes that follow the records.
  bool has_quotes = false;  // Or escapes.
  // The runs of bytes beyond ASCII, kept apart: UTF-8 if the text is, and far quicker to check.
  std::string_view beyond_ascii;
  bool text_after_quote = false;  // Something other than a separator follows a closing quote.

  bool unclosed = false;  // The last record ends inside quotes.
  bool too_wide = false;  // The record after these has more than kMaxColumns fields.
};

class Tokenizer {
 public:
  explicit Tokenizer(Syntax syntax, InstructionSet set = best_instructions())
      : syntax_(std::move(syntax)), set_(set) {}

  // Takes records from the start of `text` until their columns would fill about `batch_bytes`, and
  // at least one. The result lasts until the next call.
  Tokens tokenize(std::string_view text, std::size_t batch_bytes = SIZE_MAX);

 private:
  Syntax syntax_;
  InstructionSet set_;
  Bytes separators_;
  Bytes newlines_;
  Bytes beyond_ascii_;
};

// Visits the positions in a text of any of a few bytes.
class ByteFinder {
 public:
  ByteFinder(std::string_view text, std::string_view bytes,
             InstructionSet set = best_instructions());

  // The first such position from `from` on, or the text's size.
  std::size_t next(std::size_t from) const;

 private:
  std::size_t size_;
  Bytes masks_;  // Empty if there is no such position.
};

}  // namespace dray::text
