#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "core/values/digits.h"
#include "core/values/problem.h"
#include "dray/calendar.h"

// Calendar arithmetic for hot loops. std::chrono's years end at 32767; a column's do not.
namespace dray::values {

inline constexpr std::int64_t kSecondsPerDay = 86'400;
inline constexpr std::int64_t kMicros = 1'000'000;
inline constexpr std::int64_t kNanos = 1'000'000'000;

// Years are counted from a March so long ago that none is negative, which puts leap days last.
inline constexpr std::int64_t kDaysPer400Years = 146'097;
inline constexpr std::int64_t kFirstYear = -400 * 25'000;
inline constexpr std::int64_t kDaysBefore1970 = kDaysPer400Years * 25'000 + 719'468;

// A zero date is stored as the least value of its integer, plus this many days at most.
inline constexpr std::int64_t kZeroDates = 10'000 * 13 * 32;

constexpr std::int64_t floor_divide(std::int64_t value, std::int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

constexpr std::int64_t floor_remainder(std::int64_t value, std::int64_t divisor) {
  return value % divisor + (value % divisor < 0 ? divisor : 0);
}

constexpr bool is_real_date(const CivilTime& civil) {
  constexpr std::array<std::uint8_t, 13> kLongest = {0,  31, 29, 31, 30, 31, 30,
                                                     31, 31, 30, 31, 30, 31};
  if (civil.month > 12 || civil.day == 0 || civil.day > kLongest[civil.month]) return false;
  if (civil.month * 32 + civil.day != 2 * 32 + 29) return true;
  return civil.year % (civil.year % 100 == 0 ? 400 : 4) == 0;
}

constexpr std::int64_t days_of(const CivilTime& civil) {
  const int early = civil.month < 3 ? 1 : 0;
  const auto year = static_cast<std::uint32_t>(civil.year - early - kFirstYear);
  const auto month = static_cast<std::uint32_t>(civil.month + 12 * early - 3);
  const std::uint32_t century = year / 100;
  return std::int64_t{year} * 365 + (year / 4 - century + century / 4 + (153 * month + 2) / 5) +
         civil.day - 1 - kDaysBefore1970;
}

constexpr CivilTime civil_of_days(std::int64_t days) {
  const auto quarter_days = static_cast<std::uint64_t>(days + kDaysBefore1970) * 4 + 3;
  const auto century = static_cast<int>(quarter_days / kDaysPer400Years);
  const auto in_century = static_cast<std::uint32_t>(quarter_days % kDaysPer400Years) | 3;
  const std::uint32_t fifth_days = in_century % 1461 / 4 * 5 + 2;
  const auto month = static_cast<int>(fifth_days / 153);
  const int early = month >= 10 ? 1 : 0;
  return {.year = century * 100 + static_cast<int>(in_century / 1461 + kFirstYear) + early,
          .month = month + 3 - 12 * early,
          .day = static_cast<int>(fifth_days % 153 / 5) + 1};
}

constexpr std::int64_t second_of_day(const CivilTime& civil) {
  return std::int64_t{civil.hour} * 3600 + std::int64_t{civil.minute} * 60 + civil.second;
}

constexpr std::int64_t seconds_of(const CivilTime& civil) {
  return days_of(civil) * kSecondsPerDay + second_of_day(civil);
}

// Seconds since 1970 or midnight, rounded down, and the rest.
struct Seconds {
  std::int64_t whole = 0;
  int nanos = 0;
};

inline Seconds seconds_of_ticks(std::int64_t ticks, const Type& type) {
  if (type.ticks_per_second() == kNanos) {
    return {floor_divide(ticks, kNanos), static_cast<int>(floor_remainder(ticks, kNanos))};
  }
  return {floor_divide(ticks, kMicros), static_cast<int>(floor_remainder(ticks, kMicros)) * 1000};
}

inline CivilTime civil_of_seconds(Seconds seconds) {
  CivilTime civil = civil_of_days(floor_divide(seconds.whole, kSecondsPerDay));
  const auto second = static_cast<std::uint32_t>(floor_remainder(seconds.whole, kSecondsPerDay));
  civil.hour = static_cast<int>(second / 3600);
  civil.minute = static_cast<int>(second / 60 % 60);
  civil.second = static_cast<int>(second % 60);
  civil.nanosecond = seconds.nanos;
  return civil;
}

// Zero dates need more room than nanosecond ticks leave.
inline bool holds_zero_dates(const Type& type) {
  return type.zero_dates && type.ticks_per_second() == kMicros;
}

// Whether the value of a date or timestamp lies where its type keeps zero dates.
inline bool is_zero_date(std::int64_t value, const Type& type) {
  constexpr auto kFirstDate = std::numeric_limits<std::int32_t>::min() + kZeroDates;
  constexpr auto kFirstTick =
      std::numeric_limits<std::int64_t>::min() + kZeroDates * kSecondsPerDay * kMicros;
  return value < (type.kind == Kind::date ? kFirstDate : kFirstTick) && holds_zero_dates(type);
}

inline bool fits_scale(int nanos, const Type& type) {
  return nanos == 0 || nanos % static_cast<int>(kPowersOfTen[9 - type.scale]) == 0;
}

// For a time, duration or timestamp.
inline Problem ticks_of(Seconds seconds, const Type& type, std::int64_t& out) {
  if (!fits_scale(seconds.nanos, type)) return Problem::rounding;
  const Int128 ticks = Int128{seconds.whole} * type.ticks_per_second() +
                       (type.ticks_per_second() == kNanos ? seconds.nanos : seconds.nanos / 1000);
  out = static_cast<std::int64_t>(ticks);
  return out == ticks && !is_zero_date(out, type) ? Problem::none : Problem::range;
}

// The value of a date or timestamp type for a real date, and for a zero date.
Problem value_of_moment(Seconds seconds, const Type& type, std::int64_t& out);
Problem value_of_zero_date(const CivilTime& civil, const Type& type, std::int64_t& out);

}  // namespace dray::values
