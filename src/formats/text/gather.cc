#include "formats/text/gather.h"

#include <algorithm>

#include "formats/text/record.h"

namespace dray::text {
namespace {

// Rows are taken a tile at a time, so that however many columns there are, the text and the
// separators that one column brings into the cache are still there for the next.
constexpr std::size_t kTileRows = 64;

struct Output {
  Bytes values;
  Bytes offsets;
  Bytes validity;
  bool has_nulls = false;
};

// One field of up to kTileRows rows.
struct Tile {
  const char* text;
  const std::uint32_t* separators;  // Shifted, so that a row's first gives the field's.
  std::span<const std::uint32_t> firsts;
  bool ends_record;
  char* values;  // With room for all of the rows' text.
  char* offsets;
  std::size_t size;  // Of the values so far.
};

// Copies what stands between a field's outer quotes, in which every quote is doubled.
template <class Simd>
char* copy_undoubled(char* to, const char* from, const char* end, char quote) {
  while (from < end) {
    const auto left = static_cast<std::size_t>(end - from);
    const Mask quotes = Simd::equal(from, quote) & first_bits(left);
    Simd::copy(to, from);
    if (quotes == 0 && left <= kLane) return to + left;
    const auto size = quotes == 0 ? kLane : static_cast<std::size_t>(std::countr_zero(quotes)) + 1;
    to += size;
    from += size + (quotes == 0 ? 0 : 1);
  }
  return to;
}

// For text without escapes or padding. Returns a mask of the NULLs. They come at random, so no
// branch may depend on whether a field is one, or empty.
template <class Simd, bool Quotes>
Mask copy_tile(Tile& tile, const Dialect& dialect) {
  const Syntax& syntax = dialect.syntax;
  const char* const text = tile.text;
  const std::uint32_t* const separators = tile.separators;
  const std::span<const std::uint32_t> firsts = tile.firsts;
  const bool ends_record = tile.ends_record;
  const std::size_t excess = ends_record ? 0 : syntax.delimiter.size() - 1;
  const std::size_t null_size = dialect.null ? dialect.null->size() : SIZE_MAX;
  const Mask null_mask = first_bits(8 * std::min(null_size, sizeof(Mask)));
  std::uint64_t null_word = 0;
  if (dialect.null) dialect.null->copy(reinterpret_cast<char*>(&null_word), sizeof null_word);
  const char quote = syntax.quote.value_or(0);
  char* const values = tile.values;
  char* offsets = tile.offsets;
  char* to = values + tile.size;
  Mask nulls = 0;
  for (std::size_t row = 0; row < firsts.size(); ++row) {
    const std::size_t start = separators[firsts[row]] + 1U;
    std::size_t end = separators[firsts[row] + 1] - excess;
    if (ends_record && end > 0 && text[end - 1] == '\r' && end > start) {
      --end;
      if (end > start && text[end - 1] == '\r') end = before_line_end(text, start, end + 1, syntax);
    }
    const char* const from = text + start;
    const std::size_t size = end - start;
    if (Quotes && *from == quote && size > 0) {
      to = copy_undoubled<Simd>(to, from + 1, from + size - 1, quote);
    } else {
      bool is_null = size == null_size;
      if (null_size > 0) {
        is_null &= ((load<std::uint64_t>(from) ^ null_word) & null_mask) == 0;
        if (null_size > sizeof null_word && is_null)
          is_null = dialect.null == std::string_view(from, size);
      }
      nulls |= Mask{is_null} << row;
      to = copy_lanes<Simd>(to, from, size) - (null_size & -Mask{is_null});
    }
    offsets = store(offsets, static_cast<std::int32_t>(to - values));
  }
  tile.size = static_cast<std::size_t>(to - values);
  return nulls;
}

Mask decode_tile(Tile& tile, std::string_view text, const Dialect& dialect, Bytes& values) {
  Mask nulls = 0;
  for (std::size_t row = 0; row < tile.firsts.size(); ++row) {
    const std::uint32_t* const before = tile.separators + tile.firsts[row];
    const std::string_view field = field_between(text, before[0], before[1], dialect.syntax);
    nulls |= Mask{decode_field(field, dialect, values) == FieldForm::null} << row;
    tile.offsets = store(tile.offsets, static_cast<std::int32_t>(values.size()));
  }
  tile.size = values.size();
  return nulls;
}

std::size_t written_size(const std::uint32_t* separators, std::span<const std::uint32_t> firsts) {
  std::size_t size = 0;
  for (const std::uint32_t first : firsts) size += separators[first + 1] - separators[first] - 1;
  return size;
}

void gather_tile(const Rows& rows, std::span<const std::uint32_t> firsts, std::size_t field,
                 const Dialect& dialect, InstructionSet set, Output& out) {
  const std::uint32_t* const separators = rows.tokens->separators.data() + field;
  out.values.room(written_size(separators, firsts));
  Tile tile{.text = rows.text.data(),
            .separators = separators,
            .firsts = firsts,
            .ends_record = field + 1 == rows.fields,
            .values = out.values.data(),
            .offsets = out.offsets.extend(firsts.size() * sizeof(std::int32_t)),
            .size = out.values.size()};
  const bool quotes = rows.tokens->has_quotes;
  const Mask nulls = dialect.syntax.padded || (quotes && dialect.syntax.escape)
                         ? decode_tile(tile, rows.text, dialect, out.values)
                         : with_instructions(set, [&]<class Simd>(Simd) {
                             return quotes ? copy_tile<Simd, true>(tile, dialect)
                                           : copy_tile<Simd, false>(tile, dialect);
                           });
  out.values.resize(tile.size);
  out.validity.append_value(~nulls);
  out.has_nulls |= nulls != 0;
}

// Sized from the field's share of the first rows, so that it seldom has to grow.
Output start_output(const Rows& rows, std::size_t field) {
  const std::size_t count = rows.firsts.size();
  Output out{.offsets = Bytes((count + 1) * sizeof(std::int32_t)), .validity = Bytes(count / 8)};
  out.offsets.append_value(std::int32_t{0});
  if (count > kTileRows) {
    const std::uint32_t* const separators = rows.tokens->separators.data();
    const std::size_t tile = separators[rows.firsts[kTileRows]] - separators[rows.firsts[0]];
    const std::size_t share = written_size(separators + field, rows.firsts.first(kTileRows));
    out.values.room(std::min((share + share / 4) * rows.tokens->size / tile, rows.tokens->size));
  }
  return out;
}

}  // namespace

std::vector<Column> gather(const Rows& rows, std::span<const std::size_t> fields,
                           const Dialect& dialect, InstructionSet set) {
  const std::size_t count = rows.firsts.size();
  std::vector<Output> outputs;
  outputs.reserve(fields.size());
  for (const std::size_t field : fields) outputs.push_back(start_output(rows, field));
  for (std::size_t row = 0; row < count; row += kTileRows) {
    const auto firsts = rows.firsts.subspan(row, std::min(kTileRows, count - row));
    for (std::size_t i = 0; i < fields.size(); ++i) {
      gather_tile(rows, firsts, fields[i], dialect, set, outputs[i]);
    }
  }
  std::vector<Column> columns;
  columns.reserve(fields.size());
  for (Output& out : outputs) {
    out.validity.resize((count + 7) / 8);
    columns.push_back({.rows = count,
                       .validity = out.has_nulls ? out.validity.finish() : Buffer(),
                       .offsets = out.offsets.finish(),
                       .values = out.values.finish()});
  }
  return columns;
}

}  // namespace dray::text
