#pragma once

#include <cstdint>

#include "dray/type.h"

namespace dray {

// A date and time as its fields, in the proleptic Gregorian calendar.
//
// MySQL also has dates whose month or day is 0. A type with `zero_dates` keeps those in a range of
// its integer below all real dates; only the functions here know how.
struct CivilTime {
  int year = 0;
  int month = 0;
  int day = 0;
  int hour = 0;
  int minute = 0;
  int second = 0;
  int nanosecond = 0;

  bool is_zero_date() const { return month == 0 || day == 0; }
};

CivilTime civil_of_date(std::int32_t days, const Type& type);
CivilTime civil_of_timestamp(std::int64_t ticks, const Type& type);

// The fields must be valid, and fit the type.
std::int32_t date_of(const CivilTime& civil);
std::int64_t timestamp_of(const CivilTime& civil, const Type& type);

}  // namespace dray
