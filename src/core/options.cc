#include "dray/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <optional>
#include <utility>

#include "core/text.h"
#include "dray/error.h"

namespace dray {
namespace {

using Units = std::initializer_list<std::pair<std::string_view, double>>;

[[noreturn]] void refuse(const Option& option, const std::string& value, std::string_view expected,
                         std::string hint) {
  throw Error(Code::usage, fmt::format("option {}", option.name),
              fmt::format("{} is not {}", dray::quoted(value), expected), std::move(hint));
}

std::optional<std::uint64_t> quantity(std::string_view text, Units units) {
  constexpr double kLargest = 1e18;
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  const std::string unit = lower(trimmed({rest, text.end()}));
  for (const auto& [name, factor] : units) {
    if (error == std::errc() && unit == name && number >= 0 && number * factor <= kLargest) {
      return static_cast<std::uint64_t>(number * factor);
    }
  }
  return std::nullopt;
}

}  // namespace

std::string Options::text(const Option& option) const {
  const auto given = values_.find(option.name);
  return given == values_.end() ? std::string(option.fallback) : given->second;
}

bool Options::flag(const Option& option) const {
  if (!has(option) && option.fallback.empty()) return false;
  const std::string word = lower(text(option));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  refuse(option, text(option), "true or false", "");
}

std::uint64_t Options::count(const Option& option) const {
  if (!has(option) && option.fallback.empty()) return 0;
  const std::string value = text(option);
  std::int64_t number = 0;
  const auto [rest, error] = std::from_chars(value.data(), value.data() + value.size(), number);
  if (error != std::errc() || rest != value.data() + value.size() || number < 0) {
    refuse(option, value, "a whole number from 0", "");
  }
  return static_cast<std::uint64_t>(number);
}

std::uint64_t Options::size(const Option& option) const {
  if (!has(option) && option.fallback.empty()) return 0;
  const Units units = {{"", 1},         {"b", 1},       {"kb", 1e3},     {"mb", 1e6},
                       {"gb", 1e9},     {"tb", 1e12},   {"k", 0x1p10},   {"m", 0x1p20},
                       {"g", 0x1p30},   {"t", 0x1p40},  {"kib", 0x1p10}, {"mib", 0x1p20},
                       {"gib", 0x1p30}, {"tib", 0x1p40}};
  if (const auto bytes = quantity(text(option), units)) return *bytes;
  refuse(option, text(option), "a size", "write it like 512MiB or 2GB");
}

std::chrono::milliseconds Options::duration(const Option& option) const {
  if (!has(option) && option.fallback.empty()) return {};
  const Units units = {{"ms", 1},    {"", 1e3},    {"s", 1e3},   {"m", 6e4},
                       {"min", 6e4}, {"h", 3.6e6}, {"d", 8.64e7}};
  constexpr std::uint64_t kCentury = 100ULL * 365 * 86'400'000;  // Clocks can still add it.
  if (const auto time = quantity(text(option), units)) {
    return std::chrono::milliseconds(std::min(*time, kCentury));
  }
  refuse(option, text(option), "a time", "write it like 30s, 500ms or 5m");
}

std::string Options::choice(const Option& option) const {
  std::string value = text(option);
  if (!has(option)) return value;
  const std::vector<std::string> choices = split_list(option.choices, '|');
  for (const std::string& choice : choices) {
    if (lower(choice) == lower(value)) return choice;
  }
  refuse(option, value, "one of its choices", suggest(value, choices));
}

std::vector<std::string> Options::list(const Option& option) const {
  return split_list(text(option), ',');
}

void Options::check(const OptionList& declared, std::string_view subject) const {
  for (const auto& [name, value] : values_) {
    const auto found = std::ranges::find(declared, name, &Option::name);
    if (found == declared.end()) {
      std::vector<std::string> names;
      for (const Option* option : declared) names.emplace_back(option->name);
      std::ranges::sort(names);
      names.erase(std::unique(names.begin(), names.end()), names.end());
      throw Error(Code::usage, "",
                  fmt::format("{} is not an option of {}", dray::quoted(name), subject),
                  suggest(name, names));
    }
    const Option& option = **found;
    if (option.type == OptionType::flag) flag(option);
    if (option.type == OptionType::count) count(option);
    if (option.type == OptionType::size) size(option);
    if (option.type == OptionType::duration) duration(option);
    if (option.type == OptionType::choice) choice(option);
  }
}

}  // namespace dray
