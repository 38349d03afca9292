#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "formats/columnar/layout.h"

// Parquet stores only the leaves of a column, with a definition and a repetition level per slot.
namespace dray::columnar {

// Some whole rows of one leaf, to be written.
struct LeafPart {
  Column values;  // Its NULLs are not written.
  std::size_t slots = 0;
  Buffer repetition;  // Encoded runs; empty outside any list.
  Buffer definition;
};

// Adds a part for each of the column's leaves, as arrow_schema() declares them.
void shred(const Column& column, std::vector<LeafPart>& leaves);

// Appends runs of Parquet's RLE and bit-packing hybrid. The last has no padding, so more may
// follow.
void append_runs(Bytes& out, std::span<const std::uint32_t> values, int width);
void append_varint(Bytes& out, std::uint64_t value);

// Some whole rows of one leaf, as they were read.
struct LeafRows {
  std::vector<std::int16_t> definition;
  std::vector<std::int16_t> repetition;  // Empty outside any list.
  Column values;                         // Those that are not NULL, as the file types them.
};

// Builds a column from its leaves. Throws std::runtime_error where they disagree.
Column assemble(const Layout& layout, std::span<const LeafRows> leaves, std::vector<Fault>& faults);

}  // namespace dray::columnar
