#pragma once

#include <cstdint>
#include <string_view>

namespace dray::mysql {

enum class ServerKind : std::uint8_t {
  mysql,    // 8.0.17 or later.
  mariadb,  // 10.6.1 or later.
  other,    // Older, or another product: trusted with nothing but plain transactions.
};

// `version` is as the server's greeting gives it: "10.11.6-MariaDB-log".
ServerKind kind_of(std::string_view version);

}  // namespace dray::mysql
