#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/values/civil.h"
#include "core/values/digits.h"
#include "core/values/problem.h"

// Dates and times as they are written.
namespace dray::values {

// Of the day and month in 01/02/2024.
enum class Order : std::uint8_t { unknown, day_first, month_first };

struct Moment {
  CivilTime civil;
  std::optional<int> offset;  // Seconds east of UTC.
  bool has_time = false;
  // Surely meant as what it was read as, unlike 20240301 or 3:45.
  bool guessable = true;
  Order proves = Order::unknown;  // Where no format gave the order, and only one is possible.
};

// Reads dates, with or without a time: in the user's format, else in one of the usual spellings.
class MomentReader {
 public:
  // Throws Code::usage for a format that cannot be read.
  explicit MomentReader(const std::string& format);

  bool has_format() const { return !format_.empty(); }
  // Whether the format leaves the meaning of 2024-03-01 alone.
  bool reads_iso() const { return reads_iso_; }
  // The date is real or a zero date. On Problem::day_or_month, all else has been read.
  Problem read(std::string_view text, Moment& out) const;

 private:
  Problem read_year_last(std::string_view text, Moment& out) const;

  std::string format_;
  Order order_ = Order::unknown;
  bool reads_iso_ = true;
};

// A time of day: 14:30, 14:30:05.25, 2:30 PM.
bool read_time(std::string_view text, Moment& out);
// Signed hours, minutes and seconds: -838:59:59.5.
bool read_duration(std::string_view text, Seconds& out);
// Z, UTC, +08, +0800, +08:00.
std::optional<int> read_offset(std::string_view text);
// What may follow the seconds: a fraction, then an offset.
bool read_after_seconds(std::string_view text, Moment& out);

// The fast paths, for padded text.

// Where the eight bytes have digits in the places of the pattern's zeros and match it elsewhere,
// byte i of `pairs` is the two-digit number that begins at i.
[[gnu::always_inline]] inline bool read_pairs(const char* text, const char* pattern,
                                              std::uint64_t& pairs) {
  const auto expected = load<std::uint64_t>(pattern);
  const std::uint64_t bytes = load<std::uint64_t>(text) ^ expected;
  const std::uint64_t marks = (((expected ^ kZeros) + kEachByte * 0x7F) >> 7 & kEachByte) * 0xFF;
  pairs = bytes * 10 + (bytes >> 8);
  return (above_nine(bytes) | (bytes & marks)) == 0;
}

constexpr int pair_at(std::uint64_t pairs, int byte) {
  return static_cast<int>(pairs >> (8 * byte) & 0xFF);
}

[[gnu::always_inline]] inline bool read_iso_date(const char* text, CivilTime& out) {
  std::uint64_t front = 0;
  std::uint64_t back = 0;
  if (!read_pairs(text, "0000-00-", front) || !read_pairs(text + 2, "00-00-00", back)) return false;
  out.year = pair_at(front, 0) * 100 + pair_at(back, 0);
  out.month = pair_at(back, 3);
  out.day = pair_at(back, 6);
  return is_real_date(out);
}

[[gnu::always_inline]] inline bool read_iso_time(const char* text, CivilTime& out) {
  std::uint64_t pairs = 0;
  if (!read_pairs(text, "00:00:00", pairs)) return false;
  out.hour = pair_at(pairs, 0);
  out.minute = pair_at(pairs, 3);
  out.second = pair_at(pairs, 6);
  return out.hour < 24 && out.minute < 60 && out.second < 60;
}

inline constexpr std::size_t kIsoDateSize = 10;
inline constexpr std::size_t kIsoTimeSize = 8;
inline constexpr std::size_t kIsoTimestampSize = 19;

// Reads the first kIsoTimestampSize bytes.
[[gnu::always_inline]] inline bool read_iso_timestamp(const char* text, CivilTime& out) {
  return (text[kIsoDateSize] == ' ' || text[kIsoDateSize] == 'T') && read_iso_date(text, out) &&
         read_iso_time(text + kIsoDateSize + 1, out);
}

}  // namespace dray::values
