#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clients/mysql/connection.h"
#include "connectors/mysql/column.h"
#include "connectors/mysql/definition.h"

namespace dray::mysql {

struct Table {
  std::vector<TableColumn> columns;
  Definition definition;
};

// These look in the connection's database. A table that does not exist has no columns.
std::vector<TableColumn> read_columns(Connection& connection, const std::string& table);
Definition read_definition(Connection& connection, const std::string& table);
std::optional<Table> read_table(Connection& connection, const std::string& table);

std::optional<std::size_t> find_column(const std::vector<TableColumn>& columns,
                                       std::string_view name);

}  // namespace dray::mysql
