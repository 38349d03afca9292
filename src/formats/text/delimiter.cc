#include "formats/text/delimiter.h"

#include <algorithm>
#include <compare>
#include <map>
#include <tuple>

#include "core/text.h"

namespace dray::text {
namespace {

std::string letters_of(std::string_view name) {
  std::string letters = lower(name);
  std::erase_if(letters, [](char byte) { return std::string_view(" _-.").find(byte) != SIZE_MAX; });
  return letters;
}

// The weightiest evidence comes first.
struct Fit {
  bool finds_names = false;
  // Less one for each line that does not fit. Counting those that do would favour a wrong
  // delimiter, which sees no quotes, and so takes the lines of one long value for records.
  std::ptrdiff_t score = 0;
  std::size_t numeric_bytes = 0;  // Tells 1,5;2,5 as two numbers from three fields.
  bool favoured = false;

  auto operator<=>(const Fit&) const = default;
};

std::optional<Fit> fit_of(const Sample& sample, const KnownNames& names, std::size_t given_width,
                          bool is_own) {
  if (sample.obstacle == Sample::Obstacle::too_wide && sample.rows.empty())
    return Fit{.score = PTRDIFF_MIN};
  if (sample.rows.empty()) return std::nullopt;
  const SampleRow& first = sample.rows.front();
  std::size_t width = given_width == 1 ? 1 : usual_width(sample.rows, given_width);
  if (width == 1 && given_width != 1) width = first.cells.size();
  if (width == 1 && given_width != 1) return std::nullopt;
  Fit fit;
  std::size_t split_lines = 0;
  for (const SampleRow& row : sample.rows) {
    fit.finds_names |= row.filled > 1 && names.fill(row);
    split_lines += row.cells.size() > 1 ? 1 : 0;
    if (row.cells.size() != width || row.malformed) {
      --fit.score;
      continue;
    }
    for (const Cell& cell : row.cells) {
      fit.numeric_bytes += width > 1 && is_numeric(cell.text) ? cell.text.size() : 0;
    }
  }
  // In a file of one column, some values may hold the character by chance.
  const bool expected = fit.finds_names || (is_own && first.cells.size() > 1);
  if (width > 1 && !expected && split_lines * 2 <= sample.rows.size()) return std::nullopt;
  return fit;
}

std::size_t size_of_first_lines(const TextInput& input, char newline, Position start) {
  const Sample lines =
      take_sample(input, {{.newline = newline}}, start, input.settings().max_record_bytes);
  if (lines.rows.empty()) check_first_record(input, lines);
  return lines.text.size();
}

}  // namespace

void KnownNames::add(std::string_view name) {
  exact_.insert(lower(without_padding(name)));
  std::string doubled;  // A sample's cells keep their inner quotes as they are written.
  for (const char letter : without_padding(name)) doubled.append(letter == '"' ? 2 : 1, letter);
  exact_.insert(lower(doubled));
  loose_.insert(letters_of(name));
}

bool KnownNames::fill(const SampleRow& row) const {
  const auto is_empty = [](const Cell& cell) { return cell.text.empty(); };
  return !empty() && !std::ranges::all_of(row.cells, is_empty) &&
         std::ranges::all_of(row.cells, [&](const Cell& cell) {
           return is_empty(cell) || exact_.contains(lower(cell.text));
         });
}

bool KnownNames::occur_in(const SampleRow& row) const {
  return !empty() && std::ranges::any_of(row.cells, [&](const Cell& cell) {
    return !cell.text.empty() && loose_.contains(letters_of(cell.text));
  });
}

std::size_t usual_width(std::span<const SampleRow> rows, std::size_t expected) {
  std::map<std::size_t, std::size_t> counts;
  for (const SampleRow& row : rows) ++counts[row.cells.size()];
  const auto usual = std::ranges::max_element(counts, {}, [&](const auto& entry) {
    return std::tuple(entry.second, entry.first == expected, entry.first);
  });
  return usual == counts.end() ? expected : usual->first;
}

DelimiterGuess guess_delimiter(const TextInput& input, Dialect dialect, Position start,
                               const KnownNames& names, std::size_t width, bool favoured) {
  const std::string own = dialect.syntax.delimiter;
  // A wrong delimiter may see a quote that never closes, and must not make its trial read on and
  // on.
  const std::size_t patience = size_of_first_lines(input, dialect.syntax.newline, start);
  // Any delimiter that the lines lack would make one column of a table, and hide its fields.
  const bool doubts_width = favoured && width == 1;
  if (doubts_width) width = 0;
  std::vector<std::pair<Fit, std::string>> fits;
  for (const char candidate : kUsualDelimiters) {
    dialect.syntax.delimiter = {candidate};
    if (!allows_delimiter(dialect, dialect.syntax.delimiter)) continue;
    const bool is_own = dialect.syntax.delimiter == own;
    auto fit = fit_of(take_sample(input, dialect, start, patience), names, width, is_own);
    if (!fit || (doubts_width && fit->score < 0)) continue;
    fit->favoured = is_own && (favoured || width == 1);
    fits.emplace_back(*fit, dialect.syntax.delimiter);
  }
  if (fits.empty()) return {own};
  std::ranges::stable_sort(fits, std::greater(), [](const auto& entry) { return entry.first; });
  const Fit& best = fits[0].first;
  const bool tie =
      fits.size() > 1 && width != 1 && !best.finds_names && fits[1].first.score == best.score;
  return {fits[0].second, tie ? fits[1].second : ""};
}

}  // namespace dray::text
