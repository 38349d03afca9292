#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/text/blocks.h"
#include "formats/text/dialect.h"

// The first records of a file, as evidence for how to read it.
namespace dray::text {

struct Cell {
  std::string_view field;  // As it is written.
  std::string_view text;   // Without padding and outer quotes.
  bool quoted = false;
};

struct SampleRow {
  std::vector<Cell> cells;
  std::string_view text;
  Position start;
  Position end;
  std::size_t filled = 0;    // How many cells hold text.
  bool follows_gap = false;  // A blank line comes before it.
  bool malformed = false;
};

struct Sample {
  Buffer text;
  std::vector<SampleRow> rows;  // Without blank lines.
  bool has_blank_lines = false;
  bool whole = false;  // It reaches the end of the file.

  // What kept the next record, which begins at `end`, out.
  enum class Obstacle : std::uint8_t { none, too_long, long_quote, open_quote, too_wide };
  Obstacle obstacle = Obstacle::none;
  Position end;
};

// CR for a file that has only that outside quotes; else LF.
char newline_of(const TextInput& input, const Syntax& syntax);

// The position after that many lines, or the end of the file.
Position skip_lines(const TextInput& input, char newline, std::uint64_t lines);

// The first bytes from `start` on.
Buffer text_at(const TextInput& input, Position start);

// Looks no further than it must for a few records. `patience` limits the bytes of the first two.
Sample take_sample(const TextInput& input, const Dialect& dialect, Position start,
                   std::size_t patience);

// Throws if the first record cannot be read.
void check_first_record(const TextInput& input, const Sample& sample);

// Throws Code::bad_input if the file is evidently not text.
void check_is_text(const TextInput& input, std::string_view delimiter);

// Throws Code::bad_input if the file begins like a JSON object, or an array of them.
void check_is_not_json(const TextInput& input);

}  // namespace dray::text
