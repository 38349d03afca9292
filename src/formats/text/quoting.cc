#include "formats/text/quoting.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "dray/error.h"
#include "dray/values.h"
#include "formats/text/breaks.h"
#include "formats/text/special_rows.h"

namespace dray::text {
namespace {

// After the mark of UTF-16, a zero makes that of UTF-32.
bool may_read_as_mark(std::string_view value) {
  return begins_with_mark(value) || value.starts_with('\0');
}

std::size_t null_count(const Column& column) {
  std::size_t count = 0;
  for (std::size_t row = 0; row < column.rows && column.has_nulls(); row += kLane) {
    const Mask nulls =
        ~load<Mask>(column.validity.data() + row / 8) & first_bits(column.rows - row);
    count += static_cast<std::size_t>(std::popcount(nulls));
  }
  return count;
}

// A field with a quote and no escape. `value` is padded.
template <class Simd>
void append_doubled(std::string_view value, char quote, Bytes& out) {
  char* to = out.room(2 * value.size() + 2);
  *to++ = quote;
  while (!value.empty()) {
    const Mask quotes = Simd::equal(value.data(), quote) & first_bits(value.size());
    const std::size_t size = quotes == 0 ? std::min(value.size(), kLane)
                                         : static_cast<std::size_t>(std::countr_zero(quotes)) + 1;
    Simd::copy(to, value.data());
    to[size] = quote;
    to += size + (quotes == 0 ? 0 : 1);
    value.remove_prefix(size);
  }
  *to++ = quote;
  out.resize(static_cast<std::size_t>(to - out.data()));
}

}  // namespace

Quoter::Quoter(Dialect dialect, Spelling spelling, std::size_t width, bool has_header, bool crlf,
               InstructionSet set)
    : dialect_(std::move(dialect)),
      spelling_(std::move(spelling)),
      has_header_(has_header),
      crlf_(crlf),
      blank_misleads_(width > 1 && without_padding(dialect_.syntax.delimiter).empty()),
      set_(set),
      always_special_("\n\r") {
  const Syntax& syntax = dialect_.syntax;
  if (syntax.quote) always_special_ += *syntax.quote;
  if (syntax.escape) always_special_ += *syntax.escape;
  if (syntax.delimiter.size() == 1) always_special_ += syntax.delimiter;
  // A reader of one comma-separated column has no comma to tell it that a semicolon is text.
  if (syntax.quote && width == 1 && syntax.delimiter == ",") always_special_ += kUsualDelimiters;
  specials_ = always_special_;
  if (syntax.delimiter.size() > 1) specials_ += syntax.delimiter[0];
}

bool Quoter::breaks_field(std::string_view value) const {
  if (!dialect_.is_delimited()) {
    return value.find('\n') != value.npos || (!crlf_ && value.ends_with('\r'));
  }
  const std::string& delimiter = dialect_.syntax.delimiter;
  // The end of a value and the start of the next delimiter may make another.
  return delimiter.size() == 1 || value.find_first_of(always_special_) != value.npos ||
         (std::string(value) + delimiter).find(delimiter) < value.size();
}

inline bool Quoter::misleads(std::string_view value, std::size_t index) const {
  if (value.empty()) return !dialect_.null_is_explicit || !dialect_.null->empty();
  return (blank_misleads_ && may_begin_padding(value[0]) && without_padding(value).empty()) ||
         (index == 0 && !has_header_ && may_read_as_mark(value));
}

bool Quoter::may_mislead(const Column& text, std::size_t index) const {
  const auto* const offsets = text.offsets.as<std::int32_t>();
  const auto* const values = text.values.as<std::int8_t>();
  std::size_t empty = 0;
  for (std::size_t row = 0; row < text.rows; ++row)
    empty += offsets[row] == offsets[row + 1] ? 1 : 0;
  if (empty > null_count(text)) return true;
  if (!blank_misleads_ && (index > 0 || has_header_)) return false;
  // Spaces and byte-order marks begin with a byte that is small, or negative.
  std::int8_t least = INT8_MAX;
  const std::int32_t end = offsets[text.rows];
  for (std::size_t row = 0; row < text.rows && offsets[row] < end; ++row) {
    least = std::min(least, values[offsets[row]]);
  }
  return least <= ' ';
}

void Quoter::append_protected(std::string_view value, Bytes& out) const {
  const Syntax& syntax = dialect_.syntax;
  if (syntax.quote) out.append_value(*syntax.quote);
  for (char byte : value) {
    const bool separates = byte == '\n' || byte == '\r' || byte == syntax.delimiter[0];
    if (byte == syntax.quote || byte == syntax.escape || (separates && !syntax.quote)) {
      out.append_value(syntax.escape ? *syntax.escape : byte);
      if (byte == '\n' || byte == '\r') byte = kEscapeLetters[kEscapedControls.find(byte)];
    }
    out.append_value(byte);
  }
  if (syntax.quote) out.append_value(*syntax.quote);
}

Column Quoter::replaced(const Column& column) const {
  if (!dialect_.replacement || !is_text(column.type)) return column;
  return Breaks(dialect_.syntax.delimiter, set_).replaced(column, *dialect_.replacement);
}

void Quoter::check(const Batch& batch, std::vector<Fault>& faults) const {
  if (dialect_.syntax.quote) return;
  std::vector<Column> texts;
  for (const Column& column : batch.columns) {
    texts.push_back(to_text(replaced(column), spelling_));
    check_column(texts.back(), texts.size() - 1, faults);
  }
  for (std::size_t row = 0; blank_misleads_ && row < texts.front().rows; ++row) {
    const auto is_blank = [&](const Column& text) {
      return text.is_null(row) ? dialect_.null->empty() : without_padding(text.text(row)).empty();
    };
    if (!std::ranges::all_of(texts, is_blank)) continue;
    const auto spaces =
        std::ranges::find_if(texts, [&](const Column& text) { return !text.text(row).empty(); });
    if (spaces == texts.end()) continue;
    faults.push_back({row, static_cast<std::size_t>(spaces - texts.begin()),
                      "would make a blank line without quotes", "set -w quote= to a character"});
  }
}

void Quoter::check_column(const Column& text, std::size_t index, std::vector<Fault>& faults) const {
  SpecialRows special(text, specials_, set_);
  const bool delimited = dialect_.is_delimited();
  if (!delimited && !special.any() && !text.has_nulls()) return;
  for (std::size_t row = 0; row < text.rows; ++row) {
    const std::string_view value = text.text(row);
    if (special.holds(row) && !dialect_.syntax.escape && breaks_field(value)) {
      faults.push_back(delimited ? Fault{row, index, "holds the delimiter or a line end",
                                         "set -w quote= or -w escape= to a character"}
                                 : Fault{row, index, "holds a line end",
                                         "write csv or jsonl, or replace() it in --select"});
    } else if (text.is_null(row)) {
      if (dialect_.null) continue;
      faults.push_back({row, index, "cannot be written as a line",
                        "write csv or jsonl, or coalesce() it in --select"});
    } else if (delimited && value.empty() && !dialect_.null_is_explicit) {
      faults.push_back({row, index, "cannot be told from NULL without quotes", "set -w null="});
    } else if (delimited && index == 0 && !has_header_ && begins_with_mark(value)) {
      faults.push_back({row, index, "cannot be told from a byte-order mark without quotes",
                        "set -w quote= to a character, or -w header=true"});
    }
  }
}

Column Quoter::fields_of(const Column& column, std::size_t index) const {
  Column text = to_text(replaced(column), spelling_);
  if (!dialect_.is_delimited()) return text;
  const Syntax& syntax = dialect_.syntax;
  const std::string_view null = *dialect_.null;
  const bool protects = syntax.quote || syntax.escape;
  SpecialRows special(text, protects ? specials_ : "", set_);
  const bool doubtful = column.type.is_bytes() && syntax.quote && may_mislead(text, index);
  const auto is_misleading = [&](std::size_t row) {
    return doubtful && misleads(text.text(row), index) && !text.is_null(row);
  };
  bool changes = special.any() || (text.has_nulls() && !null.empty());
  for (std::size_t row = 0; doubtful && !changes && row < text.rows; ++row)
    changes = is_misleading(row);
  if (!changes) return text;

  Bytes values(all_values(text).size() + 2 * text.rows);
  Bytes offsets;
  with_instructions(set_, [&]<class Simd>(Simd) {
    char* offset = store(offsets.extend((text.rows + 1) * sizeof(std::int32_t)), std::int32_t{0});
    for (std::size_t row = 0; row < text.rows; ++row) {
      const std::string_view value = text.text(row);
      const bool protect = (special.holds(row) && breaks_field(value)) || is_misleading(row);
      if (protect && syntax.escape) {
        append_protected(value, values);
      } else if (protect) {
        append_doubled<Simd>(value, *syntax.quote, values);
      } else if (value.empty() && text.is_null(row)) {
        values.append(null);
      } else {
        copy_lanes<Simd>(values.extend(value.size()), value.data(), value.size());
      }
      offset = store(offset, static_cast<std::int32_t>(values.size()));
    }
  });
  if (values.size() > INT32_MAX) {
    throw Error(Code::limit, "", "one batch of a column holds more than 2 GiB");
  }
  return {
      .type = text.type, .rows = text.rows, .offsets = offsets.finish(), .values = values.finish()};
}

void Quoter::append_name(std::string_view name, Bytes& out) const {
  const Syntax& syntax = dialect_.syntax;
  const bool breaks = name.find_first_of(specials_) != name.npos && breaks_field(name);
  if (breaks && !syntax.quote && !syntax.escape) {
    throw Error(Code::usage, "",
                fmt::format("the name {} holds the delimiter or a line end", dray::quoted(name)),
                "rename it in --select, or give -w header=false");
  }
  // Whatever would make a reader take the header for something else.
  const bool misleads = name.empty() || without_padding(name) != name || is_numeric(name) ||
                        name.find_first_of(kUsualDelimiters) != name.npos ||
                        name.starts_with('#') || lower(name).starts_with("sep=") ||
                        may_read_as_mark(name);
  if (breaks || (misleads && syntax.quote)) {
    append_protected(name, out);
  } else {
    out.append(name);
  }
}

}  // namespace dray::text
