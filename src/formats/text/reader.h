#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "dray/source.h"
#include "formats/text/blocks.h"
#include "formats/text/dialect.h"

namespace dray::text {

// All that reading one file's rows needs to know.
struct Layout {
  Dialect dialect;
  Schema schema;
  Spelling spelling;
  Position start;                 // Of the first row.
  std::size_t fields = 1;         // In a record: one per column, then any that must be empty.
  bool skips_empty_rows = false;  // Those of only delimiters, which are otherwise rows of NULLs.
};

// `input` and `layout` must outlive the reader.
std::unique_ptr<Reader> open_reader(const TextInput& input, const Layout& layout,
                                    const Split& split, std::vector<std::size_t> columns,
                                    InstructionSet set = best_instructions());

// Whether a column's bytes need not be UTF-8.
inline bool takes_any_bytes(const Type& type) {
  return type.kind == Kind::binary || type.kind == Kind::line;
}

[[noreturn]] void refuse_wide_record(const TextInput& input, std::uint64_t line);
[[noreturn]] void refuse_open_quote(const TextInput& input, std::uint64_t line);

}  // namespace dray::text
