#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dray/batch.h"

namespace dray::values {

// Why a value does not fit a type.
enum class Problem : std::uint8_t {
  none,
  spelling,
  range,
  rounding,
  time_of_day,
  no_such_date,
  zero_date,
  day_or_month,
  short_year,
  skipped_time,
  repeated_time,
  not_utf8,
  not_finite,
  nesting,
  member,
};

struct Refusal {
  std::size_t row = 0;
  Problem problem = Problem::none;
};

using Refusals = std::vector<Refusal>;

// Refuses the rows of a nested column that hold the refused rows of a child.
void refuse_parents(const Column& parent, const Refusals& children, Refusals& out);

// Puts refusals in row order, and keeps the first for each row.
void sort_refusals(Refusals& refusals);

// Puts a refusal into words. `text` is the value, as written under `spelling`.
Fault explain(Refusal refusal, std::string_view text, const Spelling& spelling, const Type& type);

// The position of the text among the usual ways to write NULL, or -1.
int null_marker_index(std::string_view text);
// "pass -r null=NA".
std::string null_marker_hint(int index);
std::string_view null_marker(int index);

inline constexpr std::string_view kDateOrderHint =
    "pass -r date_format=%d/%m/%Y or -r date_format=%m/%d/%Y";
inline constexpr std::string_view kShortYearHint =
    "say how the dates are written, as in -r date_format=%d/%m/%y";
inline constexpr std::string_view kDecimalCommaHint =
    "pass -r decimal_separator=, if the comma marks the decimals";
inline constexpr std::string_view kRoundingHint =
    "to round, cast the text in a step, as in --select \"* replace (x::double as x)\"";

// How a step makes a plain number of one that has thousands separators, like this one.
std::string grouping_hint(std::string_view number);

}  // namespace dray::values
