#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/mysql/column.h"
#include "connectors/mysql/definition.h"
#include "connectors/mysql/sink/session.h"

namespace dray::mysql {

struct Table {
  std::vector<TableColumn> columns;
  Definition definition;
};

// Empty if the target does not exist.
std::vector<TableColumn> read_columns(Session& session);
Definition read_definition(Connection& connection, const std::string& table);
std::optional<Table> read_table(Session& session);

std::optional<std::size_t> find_column(const std::vector<TableColumn>& columns,
                                       std::string_view name);

// Whether the target has more than `rows` rows. True for a user who may not read it.
bool has_more_rows_than(Session& session, std::uint64_t rows);

enum class Triggers : std::uint8_t { none, some, hidden };
Triggers find_triggers(Session& session);

// Why the target cannot be replaced by a copy of itself, or nothing if that is proven safe.
std::optional<std::string> obstacle_to_swap(Session& session, const Definition& definition);

// Refuses to delete the target's rows if a foreign key would carry that into another table.
void refuse_cascades(Session& session);

}  // namespace dray::mysql
