#include "core/values/problem.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.h"
#include "core/values/number.h"
#include "dray/settings.h"

namespace dray::values {
namespace {

constexpr auto kNullMarkers = std::to_array<std::string_view>(
    {"NA", "N/A", "n/a", "na", "#N/A", "NULL", "null", "Null", "\\N", "None", "none", "nil", "-",
     "?", ".", "0000-00-00", "0000-00-00 00:00:00"});

std::string detail_of(Problem problem, const Spelling& spelling) {
  switch (problem) {
    case Problem::range:
      return "it is out of range";
    case Problem::rounding:
      return "it would be rounded";
    case Problem::time_of_day:
      return "its time of day would be lost";
    case Problem::no_such_date:
      return "there is no such date";
    case Problem::zero_date:
      return "its month or day is zero";
    case Problem::day_or_month:
      return "either the day or the month may come first";
    case Problem::short_year:
      return "its year has two digits";
    case Problem::skipped_time:
      return "clocks in " + spelling.time_zone + " skipped that time";
    case Problem::repeated_time:
      return "clocks in " + spelling.time_zone + " showed that time twice";
    case Problem::not_utf8:
      return "it is not UTF-8";
    case Problem::not_finite:
      return "JSON has no NaN or infinity";
    case Problem::nesting:
      return fmt::format("it is nested more than {} deep", kMaxNesting);
    case Problem::member:
      return "a value in it does not fit";
    default:
      return {};
  }
}

std::string number_hint(std::string_view text, char point) {
  const bool grouped = has_thousands_separators(text);
  const char other = point == ',' ? '.' : ',';
  if (!read_number(text, other)) return grouped ? grouping_hint(text) : "";
  const std::string hint(other == ',' ? kDecimalCommaHint : "leave out -r decimal_separator");
  return grouped ? fmt::format("{}; else {}", hint, grouping_hint(text)) : hint;
}

std::string hint_of(Problem problem, std::string_view text, const Spelling& spelling,
                    const Type& type) {
  if (const int marker = null_marker_index(text); marker >= 0) return null_marker_hint(marker);
  switch (problem) {
    case Problem::day_or_month:
      return std::string(kDateOrderHint);
    case Problem::short_year:
      return std::string(kShortYearHint);
    case Problem::rounding:
      return type.kind == Kind::float64 ? std::string(kRoundingHint) : "";
    case Problem::skipped_time:
    case Problem::repeated_time:
      return "write the time with its offset, or pass a fixed offset as -r time_zone";
    case Problem::spelling:
      if (type.kind == Kind::date || type.kind == Kind::timestamp) {
        return "say how the dates are written, as in -r date_format=%d/%m/%Y";
      }
      if (type.kind == Kind::boolean || type.kind > Kind::decimal) return {};
      return number_hint(text, spelling.decimal_separator);
    default:
      return {};
  }
}

}  // namespace

void refuse_parents(const Column& parent, const Refusals& children, Refusals& out) {
  for (Refusal refusal : children) {
    if (parent.type.kind != Kind::record) {
      const std::span offsets(parent.offsets.as<std::int32_t>(), parent.rows + 1);
      const auto next = std::ranges::upper_bound(offsets, static_cast<std::int32_t>(refusal.row));
      if (next == offsets.begin() || next == offsets.end()) continue;
      refusal.row = next - offsets.begin() - 1;
    }
    if (!parent.is_null(refusal.row)) out.push_back(refusal);
  }
}

void sort_refusals(Refusals& refusals) {
  std::ranges::stable_sort(refusals, {}, &Refusal::row);
  refusals.erase(std::ranges::unique(refusals, {}, &Refusal::row).begin(), refusals.end());
}

std::string grouping_hint(std::string_view number) {
  constexpr std::string_view kDigits = "0123456789";
  number.remove_prefix(number.find_first_not_of(kDigits, number.find_first_of(kDigits)));
  const std::string_view separator = number.substr(0, number.find_first_of(kDigits));
  std::string literal = fmt::format("'{}'", separator == "'" ? "''" : separator);
  if (separator == "\u00A0") literal = "chr(160)";
  if (separator == "\u202F") literal = "chr(8239)";
  std::string call = fmt::format("replace(COLUMN, {}, '')", literal);
  if (separator != "," && number.find(',') != std::string_view::npos) {
    call = fmt::format("replace({}, ',', '.')", call);
  }
  return "remove the thousands separators in --select, with " + call;
}

int null_marker_index(std::string_view text) {
  const auto* found = std::ranges::find(kNullMarkers, text);
  return found == kNullMarkers.end() ? -1 : static_cast<int>(found - kNullMarkers.begin());
}

std::string_view null_marker(int index) { return kNullMarkers.at(index); }

std::string null_marker_hint(int index) {
  const std::string_view marker = null_marker(index);
  const bool shell_safe = marker.find_first_of("\\? ") == std::string_view::npos;
  return fmt::format("pass -r null={0}{1}{0} if that means NULL", shell_safe ? "" : "'", marker);
}

Fault explain(Refusal refusal, std::string_view text, const Spelling& spelling, const Type& type) {
  const std::string name = name_of(type);
  const std::string_view article = name.starts_with("INT") ? "an" : "a";
  Fault fault{.row = refusal.row, .reason = fmt::format("is not {} {}", article, name)};
  if (type.kind == Kind::json) fault.reason = "is not JSON";
  const std::string detail = detail_of(refusal.problem, spelling);
  if (!detail.empty()) fault.reason += ": " + detail;
  if (!trimmed(text).empty()) fault.hint = hint_of(refusal.problem, text, spelling, type);
  return fault;
}

}  // namespace dray::values
