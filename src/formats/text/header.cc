#include "formats/text/header.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/text.h"
#include "dray/error.h"
#include "dray/values.h"
#include "formats/text/record.h"

namespace dray::text {
namespace {

using SampleRows = std::span<const SampleRow>;

bool has_unquoted_text(const SampleRow& row, std::size_t column) {
  return column < row.cells.size() && !row.cells[column].quoted && !row.cells[column].text.empty();
}

// Whether the first row holds a number or date. One that is quoted where others are not is a name.
bool holds_number(SampleRows rows) {
  const SampleRow& first = rows.front();
  for (std::size_t i = 0; i < first.cells.size(); ++i) {
    const Cell& cell = first.cells[i];
    if (!is_numeric(cell.text)) continue;
    if (!cell.quoted || cell.text.find(',') != std::string_view::npos) return true;
    const auto plain_below = [&](const SampleRow& row) { return has_unquoted_text(row, i); };
    const auto plain = [](const Cell& other) { return !other.quoted && !other.text.empty(); };
    if (std::ranges::none_of(rows, plain_below) && std::ranges::none_of(first.cells, plain)) {
      return true;
    }
  }
  return false;
}

bool is_missing(std::string_view text, std::string_view null) {
  constexpr std::size_t kLongest = 4;
  if (text.empty() || text == null) return true;
  const std::string word = lower(text.substr(0, kLongest + 1));
  return word == "na" || word == "n/a" || word == "nan" || word == "null" || word == "none" ||
         word == "\\n" || word == "-";
}

// Whether the first row has a word on top of a column of numbers or dates.
bool tops_numbers(SampleRows rows, std::string_view null) {
  const SampleRow& first = rows.front();
  for (std::size_t i = 0; i < first.cells.size(); ++i) {
    std::size_t numbers = 0;
    std::size_t words = 0;
    for (const SampleRow& row : rows.subspan(1)) {
      if (i >= row.cells.size() || is_missing(row.cells[i].text, null)) continue;
      ++(is_numeric(row.cells[i].text) ? numbers : words);
    }
    if (numbers > words * 9 && !is_missing(first.cells[i].text, null)) return true;
  }
  return false;
}

// From the weakest evidence for a header to the strongest.
enum class Evidence : std::uint8_t { number, none, custom, types, some_names, names };

Evidence evidence_for(SampleRows rows, const HeaderClues& clues) {
  if (clues.names.fill(rows.front())) return Evidence::names;
  if (holds_number(rows)) return Evidence::number;
  if (clues.names.occur_in(rows.front())) return Evidence::some_names;
  if (!clues.names.empty() && !clues.given) return Evidence::none;
  if (tops_numbers(rows, clues.null)) return Evidence::types;
  return clues.usual || clues.given ? Evidence::custom : Evidence::none;
}

bool is_comment(const SampleRow& row) {
  return row.text.starts_with("# ") || row.text.starts_with("##");
}

// The first row that is about as full as the table's rows, unlike a title or a comment.
std::optional<std::size_t> first_full_row(SampleRows rows, std::string_view null) {
  const std::size_t width = usual_width(rows);
  std::size_t fullest = 0;
  for (const SampleRow& row : rows) {
    if (width == 1 || row.cells.size() == width) fullest = std::max(fullest, row.filled);
  }
  const auto full = std::ranges::find_if(rows, [&](const SampleRow& row) {
    return !is_comment(row) && row.filled > fullest / 2 &&
           (row.cells.size() >= width || row.filled >= fullest || !row.text.starts_with('#'));
  });
  if (full == rows.end()) return std::nullopt;
  const auto index = static_cast<std::size_t>(full - rows.begin());
  // Names of groups of columns leave gaps, above the names of the columns.
  const SampleRows below = rows.subspan(index + 1);
  const bool groups = full->filled < fullest && !below.empty() && below.front().filled == fullest &&
                      !holds_number(rows.subspan(index)) && !holds_number(below) &&
                      tops_numbers(below, null);
  return groups ? index + 1 : index;
}

// Whether the header is the row at `index`, below some that are not part of the table.
bool lies_below_title(SampleRows rows, std::size_t index, const HeaderClues& clues) {
  const Evidence evidence = evidence_for(rows.subspan(index), clues);
  if (evidence == Evidence::names) return true;
  if (clues.names.fill(rows.front())) return false;
  const SampleRow& above = rows[index - 1];
  const bool apart = rows[index].follows_gap || above.filled == 0 || above.text.starts_with('#');
  return evidence >= Evidence::types || (evidence == Evidence::custom && apart);
}

std::string note_on(Evidence evidence, std::uint64_t line, const HeaderClues& clues) {
  const auto header = [&](std::string_view why) {
    return fmt::format("line {} is a header, as {}; -r header=false reads it as a row", line, why);
  };
  const auto none = [&](std::string_view why) {
    return fmt::format("no header, as line {} {}; -r header=true reads it as one", line, why);
  };
  switch (evidence) {
    case Evidence::number:
      return none("holds a number or date");
    case Evidence::none:
      return none(clues.names.empty() ? "looks like the rows below" : "names none of the columns");
    case Evidence::custom:
      return header("it holds no number or date");
    case Evidence::types:
      return header("it has words above numbers or dates");
    case Evidence::some_names:
      return header("it names some of the columns");
    case Evidence::names:
      return header("it names the columns");
  }
  return {};
}

// Throws if the first row is evidently not what the source's first file has in its place.
void check_agrees(const TextInput& input, SampleRows rows, HeaderClues clues) {
  const bool expected = std::exchange(clues.given, std::nullopt).value_or(false);
  const Evidence evidence = evidence_for(rows, clues);
  const bool is_header = evidence == Evidence::names ||
                         (evidence >= Evidence::types && tops_numbers(rows, clues.null));
  if (expected ? evidence != Evidence::number : !is_header) return;
  throw Error(
      Code::bad_input, input.where(rows.front().start.line),
      fmt::format("the files disagree: {} looks like a {}, but the first file has {} header",
                  dray::quoted(rows.front().text), expected ? "row" : "header",
                  expected ? "a" : "no"),
      "give all of them a header or none; -r header=true or false reads them all alike");
}

}  // namespace

Header find_header(const TextInput& input, const Sample& sample, const HeaderClues& clues) {
  const SampleRows rows = sample.rows;
  if ((clues.given == false && !clues.must_agree) || rows.empty()) return {};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].start.line == clues.line && clues.names.fill(rows[i])) return {i};
  }
  const std::size_t full = clues.may_have_title ? first_full_row(rows, clues.null).value_or(0) : 0;
  const std::size_t index = full > 0 && lies_below_title(rows, full, clues) ? full : 0;
  if (clues.must_agree) check_agrees(input, rows.subspan(index), clues);
  if (clues.given) return {*clues.given ? std::optional(index) : std::nullopt};
  if (clues.only_by_names && !clues.names.fill(rows[index])) return {};

  const SampleRow& row = rows[index];
  Evidence evidence = evidence_for(rows.subspan(index), clues);
  if (row.filled == 0) evidence = Evidence::none;
  const bool is_header = evidence >= Evidence::custom;
  if (evidence == Evidence::some_names && clues.has_columns) {
    throw Error(Code::bad_input, input.where(row.start.line),
                fmt::format("{} names only some of the columns, so it may be a header or a row",
                            dray::quoted(row.text)),
                "say which with -r header=true or -r header=false");
  }
  if (is_header && evidence != Evidence::names && index < full && row.filled == 1 &&
      !row.cells[0].text.empty()) {
    throw Error(
        Code::bad_input, input.where(row.start.line),
        fmt::format("{} has one field where line {} has {}, so it may be a title or a header",
                    dray::quoted(row.text), rows[full].start.line, rows[full].filled),
        fmt::format("leave out a title with -r skip={}, or set -r header= or -r delimiter=",
                    rows[full].start.line - 1));
  }
  return {is_header ? std::optional(index) : std::nullopt,
          note_on(evidence, row.start.line, clues)};
}

std::string name_by_position(std::size_t index) { return fmt::format("column{}", index + 1); }

std::vector<std::string> names_in(const TextInput& input, const SampleRow& header,
                                  std::size_t count, const Dialect& dialect,
                                  std::vector<std::string>& notes) {
  const auto refuse = [&](std::string_view problem, std::string hint) {
    return Error(Code::bad_input, input.where(header.start.line),
                 fmt::format("the header {} {}", dray::quoted(header.text), problem),
                 std::move(hint));
  };
  if (!is_utf8(header.text)) {
    throw refuse(input.charset().is_utf8() ? "is not UTF-8" : "is not " + input.charset().name,
                 input.bad_bytes().hint);
  }
  Dialect padded{dialect.syntax};
  padded.syntax.padded = true;
  std::vector<std::string> names;
  std::unordered_set<std::string> written;
  for (const Cell& cell : std::span(header.cells).first(count)) {
    Bytes name;
    if (decode_field(cell.field, padded, name) == FieldForm::malformed) {
      throw refuse("has text after a closing quote", "set -r delimiter=, -r quote= or -r skip=");
    }
    written.insert(lower(names.emplace_back(name.view())));
  }

  std::unordered_map<std::string, std::size_t> uses;
  std::vector<std::string> changes;
  for (std::size_t i = 0; i < count; ++i) {
    std::size_t& used = uses[lower(names[i])];
    if (++used == 1 && !names[i].empty()) continue;
    const std::string stem = names[i].empty() ? name_by_position(i) : names[i];
    std::size_t own = 1;
    std::size_t& number = names[i].empty() ? own : used;
    names[i] = stem;
    while (!written.insert(lower(names[i])).second) {
      names[i] = fmt::format("{}_{}", stem, std::max<std::size_t>(number, 2));
      if (written.contains(lower(names[i]))) ++number;
    }
    changes.push_back(names[i]);
  }
  if (!changes.empty()) {
    notes.push_back(fmt::format("the header has empty or repeated names, so {} got new ones: {}{}",
                                counted(changes.size(), "column"), dray::quoted(changes[0]),
                                changes.size() > 1 ? ", ..." : ""));
  }
  return names;
}

}  // namespace dray::text
