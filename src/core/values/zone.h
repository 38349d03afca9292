#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "core/values/problem.h"

namespace dray::values {

// A time zone. Times are seconds since 1970. Only a named zone loads the tz database.
class Zone {
 public:
  // Takes a tz name, an offset, or nothing for UTC. Throws Code::usage.
  explicit Zone(const std::string& name);

  int offset_at(std::int64_t utc) const { return named_ == nullptr ? fixed_ : look_up(utc); }
  // Turns a reading of the zone's clocks into UTC, if they showed it exactly once.
  Problem to_utc(std::int64_t& time) const;

 private:
  int look_up(std::int64_t utc) const;

  const std::chrono::time_zone* named_ = nullptr;
  int fixed_ = 0;
};

}  // namespace dray::values
