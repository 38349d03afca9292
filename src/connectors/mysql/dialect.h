#pragma once

#include "connectors/mysql/catalog.h"

namespace dray::mysql {

// A table to be created, with the nearest collations and types that this kind of server has.
Table in_dialect(Table table, ServerKind kind);

}  // namespace dray::mysql
