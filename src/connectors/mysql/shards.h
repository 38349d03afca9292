#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dray::mysql {

inline constexpr std::size_t kMaxShards = 4096;

// Spells out each {0..15}, {00..15} and {a,b} in `pattern`, the last one changing fastest, as a
// shell does. Other braces stand for themselves. `pattern` must hold no password.
std::vector<std::string> expand_shards(std::string_view pattern);

}  // namespace dray::mysql
