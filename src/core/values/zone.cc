#include "core/values/zone.h"

#include <algorithm>

#include "core/values/civil.h"
#include "core/values/moment.h"
#include "dray/error.h"

namespace dray::values {
namespace {

// The database's rules are unrolled year by year, so it is not asked about the far future.
std::chrono::seconds within_reach(std::int64_t time) {
  return std::chrono::seconds(std::clamp(time, seconds_of({1, 1, 1}), seconds_of({10'000, 1, 2})));
}

const std::chrono::time_zone* find_zone(const std::string& name) {
  const std::chrono::tzdb& database = std::chrono::get_tzdb();
  std::vector<std::string> names;
  for (const auto& zone : database.zones) {
    if (same_name(zone.name(), name)) return &zone;
    names.emplace_back(zone.name());
  }
  for (const auto& link : database.links) {
    if (same_name(link.name(), name)) return database.locate_zone(link.name());
  }
  const std::string nearest = suggest(name, names);
  throw Error(Code::usage, "time_zone", dray::quoted(name) + " is not a time zone",
              nearest.ends_with('?') ? nearest : "use a name like Asia/Shanghai, or +08:00");
}

}  // namespace

Zone::Zone(const std::string& name) {
  if (name.empty()) return;
  if (const std::optional<int> offset = read_offset(name)) {
    fixed_ = *offset;
  } else {
    named_ = find_zone(name);
  }
}

int Zone::look_up(std::int64_t utc) const {
  const std::chrono::sys_seconds time(within_reach(utc));
  return static_cast<int>(named_->get_info(time).offset.count());
}

Problem Zone::to_utc(std::int64_t& time) const {
  // No zone changes its offset twice within two days.
  const int before = offset_at(time - kSecondsPerDay);
  const int after = offset_at(time + kSecondsPerDay);
  if (before == after) {
    time -= before;
    return Problem::none;
  }
  const bool early = offset_at(time - before) == before;
  const bool late = offset_at(time - after) == after;
  if (early == late) return early ? Problem::repeated_time : Problem::skipped_time;
  time -= early ? before : after;
  return Problem::none;
}

}  // namespace dray::values
