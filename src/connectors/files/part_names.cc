#include "connectors/files/part_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace dray::files {
namespace {

constexpr std::string_view kPrefix = "part-";

}  // namespace

std::string part_name(std::uint64_t number, std::string_view suffix) {
  return fmt::format("{}{:05}{}", kPrefix, number, suffix);
}

std::optional<std::uint64_t> part_number(std::string_view name) {
  if (!name.starts_with(kPrefix)) return std::nullopt;
  std::uint32_t number = 0;
  const std::errc error = std::from_chars(name.begin() + kPrefix.size(), name.end(), number).ec;
  return error == std::errc() ? std::optional(number) : std::nullopt;
}

std::string_view part_suffix(std::string_view name) {
  return name.substr(std::min(name.find_first_not_of("0123456789", kPrefix.size()), name.size()));
}

}  // namespace dray::files
