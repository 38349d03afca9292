#pragma once

#include <cstddef>
#include <optional>

#include "clients/mysql/connection.h"
#include "connectors/mysql/sink/load.h"

namespace dray::mysql {

// Whether the error is some row's own fault. The server has then undone only that statement.
bool blames_a_row(const ServerError& error);

// Whether the row repeats a unique key of the load's table, as against one that a trigger wrote.
bool is_clash(const ServerError& error, const Load& load);

// The last statement's first warning. A generated column may round what it computes.
std::optional<ServerError> find_warning(Connection& connection, const Load& load);

// These name the columns that the key, or the server's message, points to, and their values.
Reject reject_duplicate(const Load& load, const Batch& batch, std::size_t row, const Index& key);
Reject reject_of(const Load& load, const Batch& batch, std::size_t row, const ServerError& error);

}  // namespace dray::mysql
