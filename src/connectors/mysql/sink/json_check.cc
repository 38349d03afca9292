#include "connectors/mysql/sink/json_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <unordered_set>
#include <utility>
#include <vector>

#include "dray/error.h"

namespace dray::mysql {
namespace {

// A JSON number without its sign.
struct Written {
  explicit Written(std::string_view text) {
    if (text.starts_with('-')) text.remove_prefix(1);
    const std::size_t e = std::min(text.find_first_of("eE"), text.size());
    const std::size_t point = std::min(text.find('.'), e);
    whole = text.substr(0, point);
    if (point < e) fraction = text.substr(point + 1, e - point - 1);
    if (e == text.size()) return;
    exponent = -100'000;  // Kept if it overflows.
    std::from_chars(text.begin() + e + (text[e + 1] == '+' ? 2 : 1), text.end(), exponent);
  }

  // Equal for equal numbers: the significant digits, and the power of ten of the last.
  std::pair<std::string, std::int64_t> normalized() const {
    std::string digits = std::string(whole).append(fraction);
    std::int64_t power = exponent - std::ssize(fraction);
    for (; digits.ends_with('0'); ++power) digits.pop_back();
    digits.erase(0, digits.find_first_not_of('0'));
    return {digits, digits.empty() ? 0 : power};
  }

  std::string_view whole;
  std::string_view fraction;
  int exponent = 0;
};

constexpr std::int64_t kLargestPower = 308;

double power_of_ten(std::int64_t exponent) {
  static const auto powers = [] {
    std::array<double, kLargestPower + 1> all{};
    for (std::size_t at = 0; at < all.size(); ++at) {
      const std::string text = fmt::format("1e{}", at);
      std::from_chars(text.data(), text.data() + text.size(), all.at(at));
    }
    return all;
  }();
  return powers.at(static_cast<std::size_t>(std::min(exponent, kLargestPower)));
}

// The server reads numbers with RapidJSON's quick method, which is not always the nearest double.
// It gathers digits in an integer while they fit, up to 17 or 18 in all roughly in a double, and
// then scales that by a rounded power of ten.
double as_server_reads(const Written& number) {
  constexpr std::uint64_t kExactInDouble = (std::uint64_t{1} << 53) - 1;
  constexpr std::size_t kMostDigits = 17;
  std::uint64_t exact = 0;
  std::optional<double> rough;
  const auto add = [&](char letter, bool fits) {
    const int digit = letter - '0';
    if (fits && !rough) {
      exact = exact * 10 + static_cast<std::uint64_t>(digit);
    } else {
      // Volatile, since a fused multiply-add would round once less than the server does.
      const volatile double shifted = rough.value_or(static_cast<double>(exact)) * 10;
      rough = shifted + digit;
    }
  };
  for (const char letter : number.whole) {
    add(letter, exact <= (~std::uint64_t{0} - static_cast<std::uint64_t>(letter - '0')) / 10);
  }
  std::size_t digits = number.whole.size() - 1;
  std::int64_t exponent = number.exponent;
  for (const char letter : number.fraction) {
    if (digits >= kMostDigits && (rough || exact > kExactInDouble)) break;
    add(letter, exact <= kExactInDouble);
    --exponent;
    if (exact != 0) ++digits;
  }
  double value = rough.value_or(static_cast<double>(exact));
  if (exponent < -kLargestPower) {
    value /= power_of_ten(kLargestPower);
    exponent += kLargestPower;
  }
  return exponent < 0 ? value / power_of_ten(-exponent) : value * power_of_ten(exponent);
}

// Takes nlohmann's parser events, and stops at the first loss.
class LossFinder {
 public:
  std::optional<std::string> loss;

  // Integers past 64 bits come here too.
  bool number_float(double /*nearest*/, const std::string& text) {
    const Written written(text);
    const std::string stored = fmt::format("{}", as_server_reads(written));
    if (Written(stored).normalized() == written.normalized()) return true;
    loss = fmt::format("holds the number {}, which a JSON column would change to {}{}",
                       dray::quoted(text), text[0] == '-' ? "-" : "", stored);
    return false;
  }
  bool key(std::string& name) {
    if (keys_.back().insert(name).second) return true;
    loss = fmt::format("repeats the key {}, and a JSON column keeps only one", dray::quoted(name));
    return false;
  }
  bool start_object(std::size_t /*size*/) {
    keys_.emplace_back();
    return true;
  }
  bool end_object() {
    keys_.pop_back();
    return true;
  }

  static bool null() { return true; }
  static bool boolean(bool /*value*/) { return true; }
  static bool number_integer(std::int64_t /*value*/) { return true; }
  static bool number_unsigned(std::uint64_t /*value*/) { return true; }
  static bool string(std::string& /*value*/) { return true; }
  static bool binary(nlohmann::json::binary_t& /*value*/) { return true; }
  static bool start_array(std::size_t /*size*/) { return true; }
  static bool end_array() { return true; }
  static bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                          const nlohmann::json::exception& /*error*/) {
    return false;
  }

 private:
  std::vector<std::unordered_set<std::string>> keys_;
};

}  // namespace

std::optional<std::string> json_loss(std::string_view document) {
  LossFinder finder;
  if (!document.empty()) nlohmann::json::sax_parse(document, &finder);
  return finder.loss;
}

}  // namespace dray::mysql
