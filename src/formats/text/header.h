#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/text/delimiter.h"
#include "formats/text/sample.h"

namespace dray::text {

// What is known about a file's header before looking at it.
struct HeaderClues {
  std::optional<bool> given;  // By the option, or by the source's first file.
  KnownNames names;           // From `columns`, the targets, or the source's first file.
  std::uint64_t line = 0;     // Of the first file's header.
  bool must_agree = false;    // Only the first file gave it, so this one may show otherwise.
  bool has_columns = false;
  bool usual = false;  // The file's name says that it has one.
  bool only_by_names = false;
  bool may_have_title = true;
  std::string null;
};

struct Header {
  std::optional<std::size_t> row;  // In the sample.
  std::string note;                // Why, unless it was given.
};

// Throws Code::bad_input where the lines could be read in two ways.
Header find_header(const TextInput& input, const Sample& sample, const HeaderClues& clues);

// The names in the first `count` cells, made distinct and not empty.
std::vector<std::string> names_in(const TextInput& input, const SampleRow& header,
                                  std::size_t count, const Dialect& dialect,
                                  std::vector<std::string>& notes);

// The name of a column that has none, counting from 0.
std::string name_by_position(std::size_t index);

}  // namespace dray::text
