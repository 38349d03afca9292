#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "dray/column.h"
#include "formats/text/dialect.h"

namespace dray::text {

// Well-formed records of a tokenized text.
struct Rows {
  std::string_view text;
  const Tokens* tokens = nullptr;
  std::span<const std::uint32_t> firsts;  // For each, the index of the separator before it.
  std::size_t fields = 0;                 // In each, unless the syntax is padded.
};

// Copies the values of the listed fields into columns, whose type is left to the caller.
std::vector<Column> gather(const Rows& rows, std::span<const std::size_t> fields,
                           const Dialect& dialect, InstructionSet set = best_instructions());

}  // namespace dray::text
