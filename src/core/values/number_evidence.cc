#include "core/values/number_evidence.h"

namespace dray::values {
namespace {

constexpr std::size_t kMostDigits = 65;  // MySQL's limits for a DECIMAL.
constexpr std::size_t kLargestScale = 30;
constexpr std::uint64_t kLargestSigned = std::numeric_limits<std::int64_t>::max();

}  // namespace

void NumberEvidence::add(const Number& number) {
  const std::size_t whole = number.whole == "0" ? 0 : number.whole.size();
  merge({number.sign == '-' ? kNegative : kNone, whole, number.fraction.size()});
  if (!number.exponent.empty()) signs |= kFloatOnly;
  if (number.is_negative_zero()) signs |= number.has_point ? kFloatOnly : kMinusZero;
  if (double value = 0; !saw(kNoFloat) && nearest_float(number, value) != Problem::none) {
    signs |= kNoFloat;
  }
  if (whole < kWordDigits) return;
  Wide magnitude;
  if (scale_exactly({.whole = number.whole}, 20, 0, magnitude) != Problem::none ||
      !magnitude.fits_word()) {
    signs |= kPastSigned | kPast64Bits;
  } else if (magnitude.words[0] > kLargestSigned + (number.sign == '-' ? 1 : 0)) {
    signs |= kPastSigned;
  }
}

Type NumberEvidence::type() const {
  if (saw(kFloatOnly)) return {.kind = saw(kNoFloat) ? Kind::string : Kind::float64};
  const std::size_t digits = whole_digits + scale;
  if (saw(kMinusZero) || digits > kMostDigits || scale > kLargestScale) return {};
  if (scale == 0 && !saw(kPastSigned)) return {.kind = Kind::int64};
  if (scale == 0 && !saw(kNegative | kPast64Bits)) return {.kind = Kind::uint64};
  const int narrow = digits <= 18 ? 18 : 38;
  return Type::decimal(digits <= 38 ? narrow : int{kMostDigits}, static_cast<int>(scale));
}

}  // namespace dray::values
