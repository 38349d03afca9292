#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// A part is called part-NUMBER, then perhaps -INSTANCE of its run, then its extensions.
namespace dray::files {

inline constexpr std::string_view kSuccess = "_SUCCESS";
inline constexpr std::string_view kRecordFolder = "_dray";

std::string part_name(std::uint64_t number, std::string_view suffix);
// None for a name that does not begin as a part's does.
std::optional<std::uint64_t> part_number(std::string_view name);
// What follows the number.
std::string_view part_suffix(std::string_view name);

}  // namespace dray::files
