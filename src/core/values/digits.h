#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "dray/buffer.h"

// Reads and writes decimal digits eight at a time. All text here is followed by padding.
namespace dray::values {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::uint64_t kEachByte = 0x0101010101010101;
inline constexpr std::uint64_t kZeros = kEachByte * '0';
inline constexpr std::size_t kWordDigits = 19;  // Any number this long fits 64 bits.

inline constexpr auto kPowersOfTen = [] {
  std::array<std::uint64_t, kWordDigits + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Sets the top bit of the first byte above 9, and of none before it.
constexpr std::uint64_t above_nine(std::uint64_t bytes) {
  return ((bytes + kEachByte * 0x76) | bytes) & kEachByte * 0x80;
}

// The number whose digits are the bytes, the most significant first in memory.
constexpr std::uint64_t join_digits(std::uint64_t bytes) {
  const std::uint64_t pairs = (bytes * (10 << 8 | 1)) >> 8 & 0x00FF00FF00FF00FF;
  const std::uint64_t fours = (pairs * (100 << 16 | 1)) >> 16 & 0x0000FFFF0000FFFF;
  return (fours * (std::uint64_t{10'000} << 32 | 1)) >> 32;
}

// The reverse, for a number below 10^8.
constexpr std::uint64_t split_digits(std::uint64_t number) {
  const std::uint64_t fours = number / 10'000 | (number % 10'000) << 32;
  const std::uint64_t hundreds = (fours * 10'486) >> 20 & 0x0000007F0000007F;
  const std::uint64_t pairs = hundreds | (fours - hundreds * 100) << 16;
  const std::uint64_t tens = (pairs * 103) >> 10 & 0x000F000F000F000F;
  return tens | (pairs - tens * 10) << 8;
}

// Reads 1 to kWordDigits bytes; false if one is not a digit.
[[gnu::always_inline]] inline bool read_digits(const char* text, std::size_t count,
                                               std::uint64_t& number) {
  std::size_t done = (count - 1) % 8 + 1;
  std::uint64_t bytes = (load<std::uint64_t>(text) ^ kZeros) << (64 - 8 * done);
  std::uint64_t wrong = above_nine(bytes);
  number = join_digits(bytes);
  for (; done < count; done += 8) {
    bytes = load<std::uint64_t>(text + done) ^ kZeros;
    wrong |= above_nine(bytes);
    number = number * 100'000'000 + join_digits(bytes);
  }
  return wrong == 0;
}

// How many digits begin the text.
[[gnu::always_inline]] inline std::size_t leading_digits(const char* text, std::size_t size) {
  for (std::size_t done = 0; done < size; done += 8) {
    const std::uint64_t wrong = above_nine(load<std::uint64_t>(text + done) ^ kZeros);
    if (wrong != 0) return std::min(done + std::countr_zero(wrong) / 8, size);
  }
  return size;
}

// A number as programs write it: `-12.50`, of at most kWordDigits, with no needless zero in front
// and no negative zero. Any type guessed for numbers may hold one, so the fast paths serve both
// declared and guessed types.
struct PlainNumber {
  std::uint64_t digits = 0;
  std::size_t whole = 0;  // Digits before the point; none for 0.5.
  std::size_t fraction = 0;
  bool negative = false;

  std::int64_t with_sign(std::uint64_t magnitude) const {
    return static_cast<std::int64_t>(negative ? 0 - magnitude : magnitude);
  }
};

[[gnu::always_inline]] inline bool read_plain_integer(std::string_view text, PlainNumber& out) {
  out.negative = *text.data() == '-';
  const char* first = text.data() + (out.negative ? 1 : 0);
  out.whole = text.size() - (out.negative ? 1 : 0);
  if (out.whole - 1 >= kWordDigits || !read_digits(first, out.whole, out.digits)) return false;
  // Without a branch on the digit, since zeros come unpredictably.
  return (*first == '0' ? text.size() : 1) == 1;
}

[[gnu::always_inline]] inline bool read_plain_number(std::string_view text, char point,
                                                     PlainNumber& out) {
  out.negative = *text.data() == '-';
  const char* first = text.data() + (out.negative ? 1 : 0);
  const std::size_t size = text.size() - (out.negative ? 1 : 0);
  if (size - 1 >= kWordDigits) return false;
  const std::size_t whole = leading_digits(first, size);
  if (whole == 0) return false;
  read_digits(first, whole, out.digits);
  out.fraction = 0;
  if (whole < size) {
    out.fraction = size - whole - 1;
    std::uint64_t fraction = 0;
    if (first[whole] != point || out.fraction == 0 ||
        !read_digits(first + whole + 1, out.fraction, fraction)) {
      return false;
    }
    out.digits = out.digits * kPowersOfTen[out.fraction] + fraction;
  }
  const std::size_t zero_first = *first == '0' ? 1 : 0;
  out.whole = whole - zero_first;
  return zero_first * out.whole == 0 && (out.digits != 0 || !out.negative);
}

// Writes exactly `count` digits, from 1 to kWordDigits, of a number that has no more.
inline char* write_digits(char* out, std::uint64_t number, std::size_t count) {
  if (count > 8) {
    out = write_digits(out, number / 100'000'000, count - 8);
    return store(out, split_digits(number % 100'000'000) | kZeros);
  }
  store(out, (split_digits(number) | kZeros) >> (64 - 8 * count));
  return out + count;
}

inline char* write_unsigned(char* out, std::uint64_t number) {
  if (number >= 100'000'000) {
    out = write_unsigned(out, number / 100'000'000);
    return store(out, split_digits(number % 100'000'000) | kZeros);
  }
  const std::uint64_t bytes = split_digits(number);
  const int zeros = std::countr_zero(bytes | std::uint64_t{1} << 56) / 8;
  store(out, (bytes | kZeros) >> (8 * zeros));
  return out + 8 - zeros;
}

// Writes '-' if the number is negative, and returns its magnitude.
inline std::uint64_t write_sign(char*& out, std::int64_t number) {
  *out = '-';
  out += number < 0 ? 1 : 0;
  const auto bits = static_cast<std::uint64_t>(number);
  return number < 0 ? 0 - bits : bits;
}

}  // namespace dray::values
