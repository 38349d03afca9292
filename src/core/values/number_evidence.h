#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>

#include "core/values/digits.h"
#include "core/values/number.h"

namespace dray::values {

// What some numbers ask of their type. The order in which they come cannot matter.
struct NumberEvidence {
  enum Sign : std::uint8_t {
    kNone = 0,
    kNegative = 1,
    kPastSigned = 1 << 1,
    kPast64Bits = 1 << 2,
    kFloatOnly = 1 << 3,
    kNoFloat = 1 << 4,
    kMinusZero = 1 << 5,  // `-0` fits a float, but is too little reason for one.
  };

  std::size_t signs = 0;
  std::size_t whole_digits = 0;
  std::size_t scale = 0;

  bool saw(unsigned sign) const { return (signs & sign) != 0; }

  // Takes only a number so short that it surely fits a float.
  bool add_quickly(const PlainNumber& number) {
    if (number.whole + number.fraction > std::numeric_limits<double>::digits10) return false;
    merge({number.negative ? kNegative : kNone, number.whole, number.fraction});
    return true;
  }
  void add(const Number& number);
  void merge(const NumberEvidence& other) {
    signs |= other.signs;
    whole_digits = std::max(whole_digits, other.whole_digits);
    scale = std::max(scale, other.scale);
  }

  // Kind::string if no numeric type keeps them all.
  Type type() const;
};

}  // namespace dray::values
