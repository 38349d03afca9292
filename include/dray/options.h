#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace dray {

enum class OptionType : std::uint8_t {
  text,
  path,
  flag,      // true or false; also yes, no, on, off, 1, 0.
  count,     // A whole number from 0.
  size,      // 512MiB, 2GB, 4096.
  duration,  // 30s, 500ms, 5m.
  choice,    // One of `choices`, in any letter case.
  list,      // Separated by commas.
};

// An option is declared once, as a constant. Flags, job files, help, completion and the reference
// page all derive from it.
struct Option {
  std::string_view name;
  OptionType type = OptionType::text;
  std::string_view fallback;  // The default; empty where there is none or `help` gives it.
  std::string_view help;      // Whole sentences.
  std::string_view choices;   // Separated by '|'.
  bool tuning = false;        // Cannot change which rows arrive, so a rerun may change it.
};

using OptionList = std::vector<const Option*>;

// The values that a user gave. Getters return the default for an option that was not given, and
// throw Code::usage for a value that is not of the option's type.
class Options {
 public:
  using Values = std::map<std::string, std::string, std::less<>>;

  Options() = default;
  explicit Options(Values values) : values_(std::move(values)) {}

  void set(std::string name, std::string value) { values_[std::move(name)] = std::move(value); }
  const Values& values() const { return values_; }

  bool has(const Option& option) const { return values_.contains(option.name); }
  std::string text(const Option& option) const;
  bool flag(const Option& option) const;
  std::uint64_t count(const Option& option) const;
  std::uint64_t size(const Option& option) const;
  std::chrono::milliseconds duration(const Option& option) const;
  std::string choice(const Option& option) const;  // As it is declared.
  std::vector<std::string> list(const Option& option) const;

  // Refuses a name that is not declared, suggesting the nearest, and any ill-typed value.
  // `subject` completes "is not an option of ...": "a MySQL target".
  void check(const OptionList& declared, std::string_view subject) const;

 private:
  Values values_;
};

// A source or target as the user names it.
struct Endpoint {
  std::string url;
  Options options;
};

}  // namespace dray
