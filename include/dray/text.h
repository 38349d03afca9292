#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace dray {

// ASCII letters only, whatever the locale.
std::string lower(std::string_view text);

// Without the ASCII white space at either end.
std::string_view trimmed(std::string_view text);

// The trimmed pieces between separators; none for blank text.
std::vector<std::string> split_list(std::string_view text, char separator);

// "1 row", "2,500 rows".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace dray
