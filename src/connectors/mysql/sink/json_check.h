#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace dray::mysql {

// What a JSON column would lose of this document, as a Fault's reason. A document that the server
// refuses outright is left to it.
std::optional<std::string> json_loss(std::string_view document);

}  // namespace dray::mysql
