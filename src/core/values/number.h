#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/values/problem.h"
#include "dray/type.h"

// Numbers of any length and spelling. digits.h has the fast paths.
namespace dray::values {

// A 256-bit integer, laid out as the widest decimal. Arithmetic treats it as unsigned.
struct Wide {
  std::array<std::uint64_t, 4> words{};

  // Extends the sign of a two's complement value of `width` bytes.
  static Wide of(const char* value, std::size_t width);

  bool is_negative() const { return words[3] >> 63 != 0; }
  bool fits_word() const { return (words[1] | words[2] | words[3]) == 0; }
  void negate();
  void multiply_add(std::uint64_t factor, std::uint64_t addend);
  // Returns the remainder.
  std::uint64_t divide(std::uint64_t divisor);
};

// A number as it was written.
struct Number {
  char sign = 0;
  std::string_view whole;
  std::string_view fraction;
  std::string_view exponent;  // With its sign.
  bool has_point = false;

  bool is_zero() const;
  bool is_negative_zero() const { return sign == '-' && is_zero(); }
  // Whether it is surely meant as a number, unlike 007, +15551234567 or 0e462097.
  bool is_guessable() const;
};

std::optional<Number> read_number(std::string_view text, char point);

// The number times 10^scale, if that is whole and has at most `precision` digits.
Problem scale_exactly(const Number& number, int precision, int scale, Wide& out);

// The nearest value, if it prints back as the same number. For float and double.
template <class Float>
Problem nearest_float(const Number& number, Float& out);

// NaN or an infinity, by name.
std::optional<double> read_non_finite(std::string_view text);

// Whether the text is a number such as 1,234,567.5 or 1.234,5 or 1'234.
bool has_thousands_separators(std::string_view text);

// What the writers of single values may need, beside padding.
inline constexpr std::size_t kLongestValue = 96;

char* write_decimal(char* out, Wide unscaled, std::size_t scale, char point);

// The fewest digits that read back as the value. For float and double.
template <class Float>
char* write_float(char* out, Float value);

struct IntegerRange {
  Int128 least = 0;
  Int128 most = 0;
};

// Of a boolean, an integer, or the unscaled values of a decimal of up to 38 digits.
IntegerRange range_of(const Type& type);

Int128 power_of_ten(int exponent);

}  // namespace dray::values
