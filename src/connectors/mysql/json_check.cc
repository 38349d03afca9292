#include "connectors/mysql/json_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <unordered_set>
#include <vector>

#include "dray/error.h"

namespace dray::mysql {
namespace {

// A number without its sign, as `digits` times ten to the `exponent`.
struct Decimal {
  std::string digits;
  std::int64_t exponent = 0;

  bool operator==(const Decimal&) const = default;
};

// Keeps trailing zeros, which take part in the server's arithmetic.
Decimal read_decimal(std::string_view text) {
  Decimal number;
  const std::size_t e = std::min(text.find_first_of("eE"), text.size());
  if (e < text.size()) {
    int exponent = -100'000;  // Kept if the exponent overflows.
    std::from_chars(text.begin() + e + (text[e + 1] == '+' ? 2 : 1), text.end(), exponent);
    number.exponent = exponent;
  }
  bool in_fraction = false;
  for (const char letter : text.substr(0, e)) {
    if (letter == '-') continue;
    if (in_fraction) --number.exponent;
    in_fraction = in_fraction || letter == '.';
    if (letter != '.' && (letter != '0' || !number.digits.empty())) number.digits += letter;
  }
  return number;
}

Decimal normalized(Decimal number) {
  for (; number.digits.ends_with('0'); ++number.exponent) number.digits.pop_back();
  return number.digits.empty() ? Decimal{} : number;
}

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

// The server reads numbers with RapidJSON's quick method, which is not always the nearest double:
// it rounds the leading digits, and then scales them by a rounded power of ten.
double as_server_reads(const Decimal& number) {
  constexpr std::uint64_t kExactInDouble = (std::uint64_t{1} << 53) - 1;
  std::uint64_t leading = 0;
  std::int64_t exponent = number.exponent;
  for (const char digit : number.digits) {
    if (leading > kExactInDouble) {
      ++exponent;
    } else {
      leading = leading * 10 + static_cast<std::uint64_t>(digit - '0');
    }
  }
  auto value = static_cast<double>(leading);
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
    const Decimal written = read_decimal(text);
    const std::string stored = fmt::format("{}", as_server_reads(written));
    if (normalized(read_decimal(stored)) == normalized(written)) return true;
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
