#pragma once

#include <cstddef>
#include <string_view>

#include "dray/text.h"

namespace dray {

// The length of the UTF-8 character that begins `text`, or 0 if there is none.
std::size_t utf8_length(std::string_view text);

}  // namespace dray
