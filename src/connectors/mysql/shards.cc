#include "connectors/mysql/shards.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "dray/error.h"

namespace dray::mysql {
namespace {

constexpr auto kNone = std::string_view::npos;

[[noreturn]] void refuse_count() {
  throw Error(Code::limit, "", fmt::format("the MySQL URL names more than {} shards", kMaxShards));
}

std::optional<std::uint32_t> number_of(std::string_view text) {
  std::uint32_t number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && rest == text.end() ? std::optional(number) : std::nullopt;
}

std::vector<std::string> range_of(std::string_view from, std::string_view to) {
  const std::optional<std::uint32_t> first = number_of(from);
  const std::optional<std::uint32_t> last = number_of(to);
  if (!first || !last || *first > *last) {
    throw Error(Code::usage, "", "the MySQL URL has a range of shards that does not count upwards",
                "write it as {0..15} or {00..15}");
  }
  if (*last - *first >= kMaxShards) refuse_count();
  const bool padded = from.size() > 1 && from[0] == '0';
  std::vector<std::string> numbers;
  for (std::uint64_t number = *first; number <= *last; ++number) {
    numbers.push_back(fmt::format("{:0{}}", number, padded ? std::max(from.size(), to.size()) : 1));
  }
  return numbers;
}

// What the text between two braces stands for.
std::vector<std::string> choices_of(std::string_view text) {
  std::vector<std::string> choices;
  if (text.find(',') != kNone) {
    for (std::size_t at = 0; at <= text.size(); at += choices.back().size() + 1) {
      choices.emplace_back(text.substr(at, text.find(',', at) - at));
    }
  } else if (const std::size_t dots = text.find(".."); dots != kNone) {
    choices = range_of(text.substr(0, dots), text.substr(dots + 2));
  } else {
    choices = {fmt::format("{{{}}}", text)};
  }
  return choices;
}

}  // namespace

std::vector<std::string> expand_shards(std::string_view pattern) {
  std::vector<std::string> all = {""};
  while (true) {
    const std::size_t close = pattern.find('}', pattern.find('{'));
    if (close == kNone) break;
    const std::size_t open = pattern.rfind('{', close);
    const std::vector<std::string> choices = choices_of(pattern.substr(open + 1, close - open - 1));
    if (all.size() * choices.size() > kMaxShards) refuse_count();
    std::vector<std::string> longer;
    for (const std::string& start : all) {
      for (const std::string& choice : choices) {
        longer.push_back(fmt::format("{}{}{}", start, pattern.substr(0, open), choice));
      }
    }
    all = std::move(longer);
    pattern.remove_prefix(close + 1);
  }
  for (std::string& text : all) text += pattern;
  return all;
}

}  // namespace dray::mysql
