#include "engine/verify/example.h"

#include <algorithm>

namespace dray::verifying {
namespace {

constexpr std::size_t kLongestShown = 200;
constexpr std::size_t kShownBefore = 20;

using Value = std::optional<std::string_view>;

Value value_of(TextRow side, std::size_t column) {
  if (side.columns.empty() || side.columns[column].is_null(side.row)) return std::nullopt;
  return side.columns[column].text(side.row);
}

// The start of the UTF-8 character at that place.
std::size_t boundary(std::string_view text, std::size_t at) {
  if (at >= text.size()) return text.size();
  for (int back = 0; back < 3 && at > 0 && (text[at] & 0xC0) == 0x80; ++back) --at;
  return at;
}

std::optional<std::string> excerpt(Value value, std::size_t from) {
  if (!value) return std::nullopt;
  const std::size_t start = boundary(*value, from);
  const std::size_t end = boundary(*value, from + kLongestShown);
  std::string text = start > 0 ? "..." : "";
  return text.append(value->substr(start, end - start)).append(end < value->size() ? "..." : "");
}

std::size_t start_of_excerpts(Value left, Value right) {
  if (!left || !right || left == right) return 0;
  const auto same =
      static_cast<std::size_t>(std::ranges::mismatch(*left, *right).in1 - left->begin());
  return same < kLongestShown - kShownBefore ? 0 : same - kShownBefore;
}

}  // namespace

void show_values(TextRow job, TextRow target, Difference& difference) {
  const bool paired = !job.columns.empty() && !target.columns.empty();
  for (std::size_t column = 0; column < std::max(job.columns.size(), target.columns.size());
       ++column) {
    const Value wanted = value_of(job, column);
    const Value found = value_of(target, column);
    const std::size_t from = start_of_excerpts(wanted, found);
    if (!job.columns.empty()) difference.job.values.push_back(excerpt(wanted, from));
    if (!target.columns.empty()) difference.target.values.push_back(excerpt(found, from));
    if (paired && wanted != found) difference.changed_columns.push_back(column);
  }
}

}  // namespace dray::verifying
