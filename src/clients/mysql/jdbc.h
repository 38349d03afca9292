#pragma once

#include <cstdint>
#include <string_view>

#include "clients/mysql/url.h"

namespace dray::mysql {

// Whose JDBC driver a URL was written for.
enum class Driver : std::uint8_t { mysql, mariadb };

// Adds the account and TLS settings in `query` to `url`, with a note on each property by which
// Java would see other values than dray. Refuses one that dray does not know or cannot honour.
void take_jdbc_properties(std::string_view query, Driver driver, Url& url);

}  // namespace dray::mysql
