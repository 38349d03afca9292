#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "connectors/mysql/catalog.h"
#include "connectors/mysql/sink/session.h"

namespace dray::mysql {

// Whether the target has more than `rows` rows. True for a user who may not read it.
bool has_more_rows_than(Session& session, std::uint64_t rows);
bool has_more_rows_than(Connection& connection, const std::string& table, std::uint64_t rows);

enum class Triggers : std::uint8_t { none, some, hidden };
Triggers find_triggers(Session& session);

// Why the target cannot be replaced by a copy of itself, or nothing if that is proven safe.
std::optional<std::string> obstacle_to_swap(Session& session, const Definition& definition,
                                            std::size_t connections);
// The part of that which other clients can change. `connection` may hold the table's lock.
std::optional<std::string> obstacle_in_table(Connection& connection, const Session& session,
                                             const Definition& definition);

struct TransactionLimit {
  std::uint64_t bytes = 0;
  std::string variable;
};
TransactionLimit transaction_limit(Session& session);
// Refuses an input of `bytes` that would surely pass that limit.
void require_room_in_transaction(Session& session, std::uint64_t bytes);

// Nothing if the server shows that the table has no foreign key in either direction. It commits.
std::optional<std::string> probe_for_foreign_keys(Connection& connection, const Session& session);

}  // namespace dray::mysql
