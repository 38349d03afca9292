#include "core/values/number.h"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <limits>

#include "core/values/digits.h"

namespace dray::values {
namespace {

std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const std::string_view digits(text.data(), count);
  text.remove_prefix(count);
  return digits;
}

char take_sign(std::string_view& text) {
  if (!text.starts_with('-') && !text.starts_with('+')) return 0;
  const char sign = text[0];
  text.remove_prefix(1);
  return sign;
}

// Stops growing where no text could have enough digits to make up for it.
std::int64_t value_of_exponent(std::string_view text) {
  const char sign = take_sign(text);
  std::int64_t value = 0;
  for (const char digit : text) value = std::min(value * 10 + (digit - '0'), std::int64_t{1} << 40);
  return sign == '-' ? -value : value;
}

// A magnitude as digits with no zero at either end, times a power of ten.
class Significand {
 public:
  static constexpr std::size_t kMostDigits = 76;

  explicit Significand(const Number& number) {
    std::string_view whole = number.whole;
    std::string_view fraction = number.fraction;
    while (fraction.ends_with('0')) fraction.remove_suffix(1);
    exponent_ = value_of_exponent(number.exponent) - std::ssize(fraction);
    for (; fraction.empty() && whole.ends_with('0'); ++exponent_) whole.remove_suffix(1);
    while (whole.starts_with('0')) whole.remove_prefix(1);
    while (whole.empty() && fraction.starts_with('0')) fraction.remove_prefix(1);
    size_ = whole.size() + fraction.size();
    if (size_ == 0) exponent_ = 0;
    if (size_ <= kMostDigits) std::ranges::copy(fraction, std::ranges::copy(whole, digits_).out);
  }

  std::int64_t size() const { return static_cast<std::int64_t>(size_); }
  std::int64_t exponent() const { return exponent_; }
  // Padded. Only for a size of at most kMostDigits.
  std::string_view digits() const { return {digits_, size_}; }

 private:
  char digits_[kMostDigits + 8] = {};
  std::size_t size_ = 0;
  std::int64_t exponent_ = 0;
};

template <class Float>
bool prints_as(Float value, const Significand& written) {
  char text[kLongestValue];
  const char* end = std::to_chars(text, std::end(text), value, std::chars_format::scientific).ptr;
  const Significand printed(read_number({text, end}, '.').value_or(Number{}));
  return printed.exponent() == written.exponent() && printed.digits() == written.digits();
}

char* write_wide(char* out, Wide magnitude) {
  if (magnitude.fits_word()) return write_unsigned(out, magnitude.words[0]);
  const std::uint64_t low = magnitude.divide(kPowersOfTen[kWordDigits]);
  return write_digits(write_wide(out, magnitude), low, kWordDigits);
}

bool is_word(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case, {}, [](char letter) { return letter | 0x20; });
}

}  // namespace

Wide Wide::of(const char* value, std::size_t width) {
  Wide wide;
  wide.words.fill(static_cast<signed char>(value[width - 1]) < 0 ? ~std::uint64_t{0} : 0);
  std::memcpy(wide.words.data(), value, width);
  return wide;
}

void Wide::negate() {
  for (std::uint64_t& word : words) word = ~word;
  multiply_add(1, 1);
}

void Wide::multiply_add(std::uint64_t factor, std::uint64_t addend) {
  for (std::uint64_t& word : words) {
    const UInt128 product = UInt128{word} * factor + addend;
    word = static_cast<std::uint64_t>(product);
    addend = static_cast<std::uint64_t>(product >> 64);
  }
}

std::uint64_t Wide::divide(std::uint64_t divisor) {
  std::uint64_t remainder = 0;
  for (std::size_t i = words.size(); i-- > 0;) {
    const UInt128 part = UInt128{remainder} << 64 | words[i];
    words[i] = static_cast<std::uint64_t>(part / divisor);
    remainder = static_cast<std::uint64_t>(part) - words[i] * divisor;
  }
  return remainder;
}

bool Number::is_zero() const {
  const auto zero = [](char digit) { return digit == '0'; };
  return std::ranges::all_of(whole, zero) && std::ranges::all_of(fraction, zero);
}

bool Number::is_guessable() const {
  if (sign == '+' || (whole.size() > 1 && whole[0] == '0')) return false;
  if (has_point && fraction.empty()) return false;
  return exponent.empty() || !is_zero() || value_of_exponent(exponent) == 0;
}

std::optional<Number> read_number(std::string_view text, char point) {
  Number number;
  number.sign = take_sign(text);
  number.whole = take_digits(text);
  number.has_point = text.starts_with(point);
  if (number.has_point) {
    text.remove_prefix(1);
    number.fraction = take_digits(text);
  }
  if (number.whole.empty() && number.fraction.empty()) return std::nullopt;
  if (text.starts_with('e') || text.starts_with('E')) {
    text.remove_prefix(1);
    number.exponent = text;
    take_sign(text);
    if (take_digits(text).empty()) return std::nullopt;
  }
  if (!text.empty()) return std::nullopt;
  return number;
}

Problem scale_exactly(const Number& number, int precision, int scale, Wide& out) {
  const Significand significand(number);
  out = {};
  if (significand.size() == 0) return Problem::none;
  std::int64_t zeros = significand.exponent() + scale;
  if (significand.size() + zeros > precision) return Problem::range;
  if (zeros < 0) return Problem::rounding;
  for (std::string_view digits = significand.digits(); !digits.empty();) {
    const std::size_t count = std::min(digits.size(), kWordDigits);
    std::uint64_t part = 0;
    read_digits(digits.data(), count, part);
    out.multiply_add(kPowersOfTen[count], part);
    digits.remove_prefix(count);
  }
  for (; zeros > 0; zeros -= std::int64_t{kWordDigits}) {
    out.multiply_add(kPowersOfTen[std::min<std::size_t>(zeros, kWordDigits)], 0);
  }
  if (number.sign == '-') out.negate();
  return Problem::none;
}

template <class Float>
Problem nearest_float(const Number& number, Float& out) {
  using Limits = std::numeric_limits<Float>;
  const Significand written(number);
  if (written.size() > Limits::max_digits10) return Problem::rounding;
  Float magnitude = 0;
  if (written.size() > 0) {
    char text[kLongestValue];
    char* end = std::ranges::copy(written.digits(), text).out;
    *end++ = 'e';
    const std::uint64_t exponent = write_sign(end, written.exponent());
    end = write_unsigned(end, exponent);
    if (fast_float::from_chars(text, end, magnitude).ec != std::errc{}) return Problem::range;
    const bool surely_fits = written.size() <= Limits::digits10 && std::isnormal(magnitude);
    if (!surely_fits && !prints_as(magnitude, written)) return Problem::rounding;
  }
  out = number.sign == '-' ? -magnitude : magnitude;
  return Problem::none;
}

template Problem nearest_float(const Number&, float&);
template Problem nearest_float(const Number&, double&);

std::optional<double> read_non_finite(std::string_view text) {
  const double sign = take_sign(text) == '-' ? -1 : 1;
  if (is_word(text, "nan")) return std::numeric_limits<double>::quiet_NaN();
  if (!is_word(text, "inf") && !is_word(text, "infinity")) return std::nullopt;
  return sign * std::numeric_limits<double>::infinity();
}

bool has_thousands_separators(std::string_view text) {
  take_sign(text);
  const std::string_view first = take_digits(text);
  if (first.empty() || first.size() > 3 || first[0] == '0') return false;
  for (const std::string_view separator : {",", ".", "'", " ", "\u00A0", "\u202F"}) {
    if (!text.starts_with(separator)) continue;
    while (text.starts_with(separator)) {
      text.remove_prefix(separator.size());
      if (take_digits(text).size() != 3) return false;
    }
    if (text.starts_with('.') || text.starts_with(',')) text.remove_prefix(1);
    take_digits(text);
    return text.empty();
  }
  return false;
}

char* write_decimal(char* out, Wide unscaled, std::size_t scale, char point) {
  if (unscaled.is_negative()) {
    *out++ = '-';
    unscaled.negate();
  }
  char buffer[kLongestValue];
  const std::string_view digits(buffer, write_wide(buffer, unscaled));
  const std::size_t whole = digits.size() - std::min(scale, digits.size());
  out = std::ranges::copy(whole == 0 ? "0" : digits.substr(0, whole), out).out;
  if (scale == 0) return out;
  *out++ = point;
  out = std::fill_n(out, scale - (digits.size() - whole), '0');
  return std::ranges::copy(digits.substr(whole), out).out;
}

template <class Float>
char* write_float(char* out, Float value) {
  if (std::isfinite(value)) return fmt::format_to(out, "{}", value);
  const std::string_view infinity = value < 0 ? "-Infinity" : "Infinity";
  return std::ranges::copy(std::isnan(value) ? "NaN" : infinity, out).out;
}

template char* write_float(char*, float);
template char* write_float(char*, double);

Int128 power_of_ten(int exponent) {
  return Int128{kPowersOfTen.at(exponent / 2)} * kPowersOfTen.at(exponent - exponent / 2);
}

IntegerRange range_of(const Type& type) {
  if (type.kind == Kind::boolean) return {0, 1};
  if (type.kind == Kind::decimal) {
    const Int128 most = power_of_ten(type.precision) - 1;
    return {-most, most};
  }
  const Int128 count = Int128{1} << (8 * type.width());
  return type.is_unsigned() ? IntegerRange{0, count - 1} : IntegerRange{-count / 2, count / 2 - 1};
}

}  // namespace dray::values
