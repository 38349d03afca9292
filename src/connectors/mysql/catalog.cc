#include "connectors/mysql/catalog.h"

#include <fmt/format.h>

#include <algorithm>

namespace dray::mysql {

std::vector<TableColumn> read_columns(Connection& connection, const std::string& table) {
  // Unlike SHOW COLUMNS, this needs no SELECT privilege.
  const std::vector<Row> rows = connection.query(fmt::format(
      "SELECT column_name, column_type, collation_name, is_nullable, column_default, extra, "
      "column_comment FROM information_schema.columns "
      "WHERE table_schema = DATABASE() AND table_name = {} ORDER BY ordinal_position",
      literal(table)));
  std::vector<TableColumn> columns;
  for (const Row& row : rows) {
    TableColumn& column = columns.emplace_back(
        column_of(row[0].value_or(""), row[1].value_or(""), row[2].value_or("")));
    const auto is = [extra = row[5].value_or("")](std::string_view word) {
      return extra.find(word) != std::string::npos;
    };
    column.nullable = row[3] == "YES";
    column.has_default = row[4].has_value();
    column.generated = is("VIRTUAL GENERATED") || is("STORED GENERATED");
    column.invisible = is("INVISIBLE");
    column.auto_increment = is("auto_increment");
    column.type.instant |= column.family == Family::datetime && row[6] == kUtcComment;
  }
  return columns;
}

Definition read_definition(Connection& connection, const std::string& table) {
  const std::vector<Row> rows = connection.query("SHOW CREATE TABLE " + identifier(table));
  return parse_definition(table, rows.at(0).at(1).value_or(""));
}

std::optional<Table> read_table(Connection& connection, const std::string& table) {
  std::vector<TableColumn> columns = read_columns(connection, table);
  if (columns.empty()) return std::nullopt;
  return Table{std::move(columns), read_definition(connection, table)};
}

std::optional<std::size_t> find_column(const std::vector<TableColumn>& columns,
                                       std::string_view name) {
  const auto found = std::ranges::find_if(
      columns, [&](const TableColumn& column) { return same_name(column.name, name); });
  if (found == columns.end()) return std::nullopt;
  return found - columns.begin();
}

}  // namespace dray::mysql
