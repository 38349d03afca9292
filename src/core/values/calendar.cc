#include "dray/calendar.h"

#include "core/values/civil.h"

namespace dray {
namespace {

using values::kMicros;
using values::kSecondsPerDay;

constexpr std::int64_t kLeastDate = std::numeric_limits<std::int32_t>::min();
constexpr std::int64_t kLeastTick = std::numeric_limits<std::int64_t>::min();

std::int64_t number_of_zero_date(const CivilTime& civil) {
  return (std::int64_t{civil.year} * 13 + civil.month) * 32 + civil.day;
}

CivilTime with_zero_date(CivilTime civil, std::int64_t number) {
  civil.year = static_cast<int>(number / 32 / 13);
  civil.month = static_cast<int>(number / 32 % 13);
  civil.day = static_cast<int>(number % 32);
  return civil;
}

}  // namespace

CivilTime civil_of_date(std::int32_t days, const Type& type) {
  if (values::is_zero_date(days, type)) return with_zero_date({}, days - kLeastDate);
  return values::civil_of_days(days);
}

CivilTime civil_of_timestamp(std::int64_t ticks, const Type& type) {
  if (!values::is_zero_date(ticks, type)) {
    return values::civil_of_seconds(values::seconds_of_ticks(ticks, type));
  }
  const values::Seconds seconds = values::seconds_of_ticks(ticks - kLeastTick, type);
  return with_zero_date(values::civil_of_seconds(seconds), seconds.whole / kSecondsPerDay);
}

std::int32_t date_of(const CivilTime& civil) {
  return static_cast<std::int32_t>(civil.is_zero_date() ? kLeastDate + number_of_zero_date(civil)
                                                        : values::days_of(civil));
}

std::int64_t timestamp_of(const CivilTime& civil, const Type& type) {
  if (civil.is_zero_date()) {
    const std::int64_t seconds =
        number_of_zero_date(civil) * kSecondsPerDay + values::second_of_day(civil);
    return kLeastTick + seconds * kMicros + civil.nanosecond / 1000;
  }
  std::int64_t ticks = 0;
  values::ticks_of({values::seconds_of(civil), civil.nanosecond}, type, ticks);
  return ticks;
}

namespace values {

Problem value_of_moment(Seconds seconds, const Type& type, std::int64_t& out) {
  if (type.kind == Kind::timestamp) return ticks_of(seconds, type, out);
  if (seconds.nanos != 0 || seconds.whole % kSecondsPerDay != 0) return Problem::time_of_day;
  out = seconds.whole / kSecondsPerDay;
  const bool fits = out == static_cast<std::int32_t>(out) && !is_zero_date(out, type);
  return fits ? Problem::none : Problem::range;
}

Problem value_of_zero_date(const CivilTime& civil, const Type& type, std::int64_t& out) {
  if (!holds_zero_dates(type)) return Problem::zero_date;
  if (type.kind == Kind::date) {
    out = date_of(civil);
    return second_of_day(civil) + civil.nanosecond == 0 ? Problem::none : Problem::time_of_day;
  }
  out = timestamp_of(civil, type);
  return fits_scale(civil.nanosecond, type) ? Problem::none : Problem::rounding;
}

}  // namespace values
}  // namespace dray
