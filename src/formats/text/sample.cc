#include "formats/text/sample.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "dray/error.h"
#include "dray/values.h"
#include "formats/text/reader.h"
#include "formats/text/record.h"

namespace dray::text {
namespace {

constexpr std::size_t kFirstBytes = std::size_t{32} << 10;
constexpr std::size_t kAmpleBytes = std::size_t{1} << 20;
constexpr std::size_t kFewRows = 20;
constexpr std::size_t kMostRows = 200;
constexpr std::size_t kMostCells = 100'000;

// At least `size` bytes from `start` on, unless the file ends first.
Head head_at(const TextInput& input, Position start, std::size_t size) {
  const std::size_t end = start.offset + size;
  Head head = input.head(end);
  for (std::size_t raw = 2 * end; !head.whole && head.text.size() < end; raw *= 2) {
    head = input.head(raw);
  }
  const std::size_t offset = std::min<std::size_t>(start.offset, head.text.size());
  return {head.text.slice(offset, head.text.size() - offset), head.whole};
}

Cell cell_of(std::string_view field, const Syntax& syntax) {
  Cell cell{field, without_padding(field)};
  cell.quoted = cell.text.size() >= 2 && cell.text.front() == syntax.quote &&
                cell.text.back() == syntax.quote;
  if (cell.quoted) cell.text = without_padding(cell.text.substr(1, cell.text.size() - 2));
  return cell;
}

SampleRow row_of(const Record& record, const Dialect& dialect, bool check_quotes) {
  SampleRow row{.text = record.text()};
  row.cells.reserve(record.size());
  Bytes scrap;
  for (std::size_t i = 0; i < record.size(); ++i) {
    const Cell& cell = row.cells.emplace_back(cell_of(record.field(i), dialect.syntax));
    row.filled += cell.quoted || !cell.text.empty() ? 1 : 0;
    scrap.clear();
    row.malformed |=
        check_quotes && decode_field(cell.field, dialect, scrap) == FieldForm::malformed;
  }
  return row;
}

Sample sample_of(const Head& head, const Dialect& dialect, Position start) {
  using enum Sample::Obstacle;
  const Syntax& syntax = dialect.syntax;
  const std::string_view text = head.whole ? without_end_mark(head.text.view()) : head.text.view();
  Sample sample{.text = head.text, .end = start};
  Tokenizer tokenizer(syntax);
  const Tokens tokens = tokenizer.tokenize(text, 4 * kAmpleBytes);
  std::size_t first = 0;
  bool gap = false;
  for (const std::uint32_t newline : tokens.newlines) {
    if (sample.rows.size() >= kMostRows || first >= kMostCells) return sample;
    const Record record(text, tokens, first, newline, syntax);
    first += record.size();
    if (newline == text.size() && !head.whole)
      sample.obstacle = tokens.unclosed ? long_quote : too_long;
    if (newline == text.size() && head.whole && tokens.unclosed) sample.obstacle = open_quote;
    if (record.size() > kMaxColumns) sample.obstacle = too_wide;
    if (sample.obstacle != none) return sample;

    const auto lines = static_cast<std::size_t>(std::ranges::count(record.text(), syntax.newline));
    const Position end{start.offset + std::min<std::size_t>(newline + 1, text.size()),
                       sample.end.line + lines + 1};
    const bool blank = without_padding(record.text()).empty() && !record.has_only_delimiters();
    if (!blank) {
      SampleRow& row = sample.rows.emplace_back(row_of(record, dialect, tokens.text_after_quote));
      row.start = sample.end;
      row.end = end;
      row.follows_gap = gap;
    }
    gap = blank;
    sample.has_blank_lines |= blank;
    sample.end = end;
  }
  if (tokens.too_wide) sample.obstacle = too_wide;
  sample.whole = head.whole && tokens.size == text.size();
  return sample;
}

// Lines that end in CR are one record to a reader who saw an LF after them.
void check_line_ends(const TextInput& input, const Sample& sample) {
  const SampleRow& first = sample.rows.front();
  const auto holds_return = [](const Cell& cell) {
    return !cell.quoted && cell.text.find('\r') != std::string_view::npos;
  };
  if (std::cmp_less(std::ranges::count_if(first.cells, holds_return), sample.rows.size())) return;
  throw Error(Code::bad_input, input.where(first.start.line),
              "some lines seem to end in CR, and others in LF",
              "save the file with one kind of line end, or quote the values that hold a CR");
}

bool is_control(char byte) {
  return byte >= 0 && byte < ' ' && std::string_view("\t\n\r\f\x1A\x1B").find(byte) == SIZE_MAX;
}

}  // namespace

char newline_of(const TextInput& input, const Syntax& syntax) {
  bool has_return = false;
  for (const std::size_t size : {kFirstBytes, kAmpleBytes}) {
    const Head head = input.head(size);
    bool in_quotes = false;
    bool escaped = false;
    // A last CR may be half of a CRLF.
    for (const char byte : head.text.view().substr(0, head.text.size() - (head.whole ? 0 : 1))) {
      if (std::exchange(escaped, !escaped && byte == syntax.escape)) continue;
      in_quotes ^= byte == syntax.quote;
      if (byte == '\n' && !in_quotes) return '\n';
      has_return |= byte == '\r' && !in_quotes;
    }
  }
  return has_return ? '\r' : '\n';
}

Position skip_lines(const TextInput& input, char newline, std::uint64_t lines) {
  const std::size_t limit = input.settings().max_record_bytes;
  Position position;
  for (std::size_t size = kFirstBytes; position.line <= lines; size = std::min(size * 4, limit)) {
    const Head head = input.head(size);
    for (std::size_t end = 0; position.line <= lines; position = {end + 1, position.line + 1}) {
      end = head.text.view().find(newline, position.offset);
      if (end == std::string_view::npos) break;
    }
    if (position.line > lines) break;
    if (head.whole) return {head.text.size(), position.line};
    if (size >= limit) {
      throw Error(
          Code::limit, input.name(),
          fmt::format("the lines to skip are longer than the limit of {}", counted(limit, "byte")));
    }
  }
  return position;
}

Buffer text_at(const TextInput& input, Position start) {
  return head_at(input, start, kFirstBytes).text;
}

Sample take_sample(const TextInput& input, const Dialect& dialect, Position start,
                   std::size_t patience) {
  for (std::size_t size = kFirstBytes;; size = std::min(size * 4, patience)) {
    const Head head = head_at(input, start, size);
    Sample sample = sample_of(head, dialect, start);
    const bool has_some = sample.end.line > start.line + 1;
    if (head.whole || sample.rows.size() >= kFewRows || (size >= kAmpleBytes && has_some) ||
        size >= patience || sample.obstacle == Sample::Obstacle::too_wide) {
      return sample;
    }
  }
}

void check_first_record(const TextInput& input, const Sample& sample) {
  using enum Sample::Obstacle;
  if (!sample.rows.empty()) return check_line_ends(input, sample);
  if (sample.obstacle == none) return;
  if (sample.obstacle == too_wide) refuse_wide_record(input, sample.end.line);
  if (sample.obstacle == open_quote) refuse_open_quote(input, sample.end.line);
  if (!sample.has_blank_lines || sample.text.size() >= input.settings().max_record_bytes) {
    input.refuse_long_record(sample.end.line, sample.obstacle == long_quote);
  }
}

void check_is_not_json(const TextInput& input) {
  std::string start(input.head(4096).text.view());
  std::erase_if(start, [](char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); });
  if (!start.starts_with("{\"") && !start.starts_with("[{\"")) return;
  throw Error(Code::bad_input, input.name(), "it begins like JSON, not like delimited text",
              "say which it is with -r format=jsonl or -r format=csv");
}

void check_is_text(const TextInput& input, std::string_view delimiter) {
  const Head head = input.head(4096);
  const std::string_view text = head.text.view();
  const auto controls = [&](std::string_view part) {
    return static_cast<std::size_t>(std::ranges::count_if(part, [&](char byte) {
      return is_control(byte) && delimiter.find(byte) == std::string_view::npos;
    }));
  };
  const std::string_view first_line = text.substr(0, text.find('\n'));
  if (controls(first_line) == 0 && is_utf8(first_line)) return;
  const auto zeros = static_cast<std::size_t>(std::ranges::count(text, '\0'));
  const bool wide = zeros * 4 > text.size() && controls(text) >= zeros;
  if (!wide && (controls(text) * 50 < text.size() || is_utf8(text.substr(0, text.rfind('\n'))))) {
    return;
  }
  std::string hint = "name its format with -r format=, or its character set with -r encoding=";
  if (text.starts_with("PK\3\4") || text.starts_with("\xD0\xCF\x11\xE0")) {
    hint = "it looks like a spreadsheet or a zip archive: save it as CSV, or unpack it";
  } else if (wide && text.size() > 1 && (text[0] == '\0') != (text[1] == '\0')) {
    hint = fmt::format("if it is UTF-16, give -r encoding=utf-16{}e", text[0] == '\0' ? 'b' : 'l');
  }
  throw Error(Code::bad_input, input.name(), "the file holds binary data, not delimited text",
              hint);
}

}  // namespace dray::text
