#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "connectors/mysql/catalog.h"
#include "connectors/mysql/sink/session.h"

namespace dray::mysql {

// Whether the target has more than `rows` rows. True for a user who may not read it.
bool has_more_rows_than(Session& session, std::uint64_t rows);

enum class Triggers : std::uint8_t { none, some, hidden };
Triggers find_triggers(Session& session);

// Why the target cannot be replaced by a copy of itself, or nothing if that is proven safe.
std::optional<std::string> obstacle_to_swap(Session& session, const Definition& definition);

// Refuses to delete the target's rows if a foreign key would carry that into another table.
void refuse_cascades(Session& session);

}  // namespace dray::mysql
