#pragma once

#include "engine/sql/duckdb_api.h"

namespace dray::sql {

// Adds the hashes that existing sharding rules use: crc32, java_string_hash and java_long_hash.
void add_functions(duck::Connection* connection);

}  // namespace dray::sql
