#include "formats/columnar/timestamps.h"

#include <fmt/format.h>

#include "dray/source.h"
#include "dray/values.h"
#include "formats/columnar/clock.h"

namespace dray::columnar {
namespace {

using values::Problem;

// As far as microseconds reach.
constexpr std::int64_t kMostSeconds = std::numeric_limits<std::int64_t>::max() / values::kMicros;

// Adds a Fault, and gives 1970, for a stamp that cannot be read.
Stamp corrected(Stamp stamp, std::size_t row, bool instant, const Clock* clock,
                std::vector<Fault>& faults) {
  if (stamp.whole < -kMostSeconds - 1 || stamp.whole > kMostSeconds) [[unlikely]] {
    faults.push_back(
        {.row = row, .reason = fmt::format("{} s after 1970 is not a TIMESTAMP", stamp.whole)});
    return {};
  }
  if (clock == nullptr) return stamp;
  const Clock::Flaw flaw =
      instant ? clock->correct_instant(stamp.whole) : clock->correct_wall_time(stamp.whole);
  if (flaw == Clock::Flaw::none) return stamp;
  faults.push_back(Clock::fault_of(flaw, row, stamp.whole));
  return {};
}

void weigh(Stamp stamp, Doubt& doubt) {
  static const Type nanoseconds = Type::temporal(Kind::timestamp, 9);
  std::int64_t ticks = 0;
  if (stamp.nanos % 1000 != 0) doubt.found |= Doubt::kFine;
  if (values::ticks_of(stamp, nanoseconds, ticks) != Problem::none) doubt.found |= Doubt::kFar;
}

// Puts nine digits between the printed seconds and the zone, if any.
Column with_nanoseconds(const Column& seconds, std::span<const Stamp> stamps) {
  const Column text = to_text(seconds);
  ColumnBuilder out({.kind = Kind::string});
  for (std::size_t row = 0; row < text.rows; ++row) {
    if (text.is_null(row)) {
      out.append_null();
      continue;
    }
    const std::string_view whole = text.text(row);
    const std::size_t end = whole.find(':') + std::string_view(":00:00").size();
    out.append_bytes(
        fmt::format("{}.{:09}{}", whole.substr(0, end), stamps[row].nanos, whole.substr(end)));
  }
  return out.finish();
}

}  // namespace

Column timestamps(const Column& shape, std::span<const Stamp> stamps, const Layout& layout,
                  const Clock* clock, std::vector<Fault>& faults) {
  const bool as_text = layout.type.is_bytes();
  const Type& type = as_text ? layout.doubt->seconds : layout.type;
  const bool surveying = layout.doubt && layout.doubt->surveying;
  Bytes values;
  char* out = values.extend(shape.rows * sizeof(std::int64_t));
  for (std::size_t row = 0; row < shape.rows; ++row) {
    std::int64_t ticks = 0;
    if (!shape.is_null(row)) {
      Stamp stamp = corrected(stamps[row], row, type.instant, clock, faults);
      if (surveying) weigh(stamp, *layout.doubt);
      if (as_text || surveying) stamp.nanos = 0;
      if (const Problem problem = ticks_of(stamp, type, ticks); problem != Problem::none) {
        if (problem == Problem::rounding && layout.doubt) throw Restart();
        faults.push_back({.row = row,
                          .reason = fmt::format("{} s and {} ns after 1970 is not a {}",
                                                stamp.whole, stamp.nanos, name_of(type))});
      }
    }
    out = store(out, ticks);
  }
  Column column{
      .type = type, .rows = shape.rows, .validity = shape.validity, .values = values.finish()};
  return as_text ? with_nanoseconds(column, stamps) : column;
}

}  // namespace dray::columnar
