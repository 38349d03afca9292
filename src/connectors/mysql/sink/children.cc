#include "connectors/mysql/sink/children.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "connectors/mysql/catalog.h"
#include "connectors/mysql/sink/grants.h"
#include "connectors/mysql/sink/table.h"

namespace dray::mysql {
namespace {

using Counters = std::map<std::string, std::int64_t>;

// How far the server's counters of these quoted names move during `work`.
Counters measure(Connection& connection, std::string_view names,
                 const std::function<void()>& work) {
  const std::string sql = fmt::format("SHOW SESSION STATUS WHERE Variable_name IN ({})", names);
  Counters moved;
  const auto read = [&](std::int64_t sign) {
    for (const Row& row : connection.query(sql)) {
      moved[row[0].value_or("")] += sign * std::stoll(row[1].value_or(""));
    }
  };
  read(-1);
  work();
  read(1);
  return moved;
}

std::vector<ForeignKey> list_keys(Session& session) {
  Connection& connection = session.connection();
  std::vector<ForeignKey> keys;
  for (const Row& row : connection.query(fmt::format(
           "SELECT constraint_schema, table_name, constraint_name, delete_rule, "
           "constraint_schema = unique_constraint_schema AND BINARY table_name = BINARY {1} "
           "FROM information_schema.referential_constraints WHERE unique_constraint_schema = {0} "
           "AND referenced_table_name = {1} ORDER BY 1, 2, 3",
           literal(session.database()), literal(session.table())))) {
    const auto text = [&](std::size_t at) { return row[at].value_or(""); };
    ForeignKey& key =
        keys.emplace_back(ForeignKey{.table = identifier(text(0)) + "." + identifier(text(1)),
                                     .is_own = text(4) == "1",
                                     .cascades = text(3) == "CASCADE" || text(3) == "SET NULL"});
    for (const Row& pair : connection.query(fmt::format(
             "SELECT column_name, referenced_column_name FROM information_schema.key_column_usage "
             "WHERE table_schema = {} AND table_name = {} AND constraint_name = {} "
             "AND referenced_column_name IS NOT NULL ORDER BY ordinal_position",
             literal(text(0)), literal(text(1)), literal(text(2))))) {
      key.columns.push_back(pair[0].value_or(""));
      key.parent_columns.push_back(pair[1].value_or(""));
    }
  }
  return keys;
}

bool sees_every_table(Connection& connection) {
  for (const Row& row : connection.query("SHOW GRANTS")) {
    if (row[0].value_or("").starts_with("REVOKE ")) return false;
  }
  const Grants anywhere(connection, "\x01");
  // MariaDB does not show a table's foreign keys for SELECT alone.
  return anywhere.hold("REFERENCES") || anywhere.hold("INSERT") || anywhere.hold("DELETE") ||
         (anywhere.hold("SELECT") && connection.kind() == ServerKind::mysql);
}

// Before a DELETE, MariaDB opens each child that it could change, and counts the tables that it
// opens.
bool opens_only(Session& session, const std::vector<ForeignKey>& keys) {
  Connection& connection = session.connection();
  const Counters opened =
      measure(connection, "'Table_open_cache_hits', 'Table_open_cache_misses'", [&] {
        connection.execute(fmt::format("DELETE FROM {} WHERE FALSE", identifier(session.table())));
      });
  std::set<std::string> tables;
  for (const ForeignKey& key : keys) {
    if (key.cascades) tables.insert(key.table);
  }
  std::int64_t count = 0;
  for (const auto& [name, moved] : opened) count += moved;
  return count == std::ssize(tables) + 1;
}

}  // namespace

Children find_children(Session& session, const Definition& definition) {
  if (definition.indexes.empty() || definition.partitioned) return {};  // It can have none.
  Connection& connection = session.connection();
  Children children{.keys = list_keys(session)};
  const auto is_unreadable = [&](const ForeignKey& key) {
    return key.columns.empty() ||
           connection.error_of(fmt::format("SELECT * FROM {} LIMIT 0", key.table)) != 0;
  };
  const ServerKind kind = session.kind();
  const bool listed_all =
      sees_every_table(connection) ||
      (kind == ServerKind::mariadb && opens_only(session, children.keys)) ||
      (kind != ServerKind::other && children.keys.empty() && !definition.has_foreign_key &&
       !probe_for_foreign_keys(connection, session));
  children.may_be_more = !listed_all;
  std::erase_if(children.keys, [&](const ForeignKey& key) {
    const bool unreadable = is_unreadable(key);
    children.may_be_more |= unreadable && key.cascades;
    return unreadable;
  });
  return children;
}

bool has_rows(Session& session, const Children& children) {
  return std::ranges::any_of(children.keys, [&](const ForeignKey& key) {
    return !key.is_own && session.connection().value("SELECT 1 FROM " + key.table + " LIMIT 1");
  });
}

// REPLACE deletes and inserts. Only where nothing refers to the table may the server update
// instead. It does so if the table has one unique key and no DELETE trigger.
bool proves_to_be_childless(Session& session, const std::string& where) {
  Connection& connection = session.connection();
  std::vector<TableColumn> columns = read_columns(connection, session.table());
  std::erase_if(columns, [](const TableColumn& column) { return column.generated; });
  const std::string replace = fmt::format("REPLACE INTO {0} ({1}) SELECT {1} FROM {0}{2} LIMIT 1",
                                          identifier(session.table()), column_list(columns), where);
  connection.execute("SAVEPOINT dray_probe");
  bool updated = false;
  Counters calls = measure(connection, "'Handler_update', 'Handler_delete'", [&] {
    try {
      updated = connection.execute(replace) > 0;
    } catch (const ServerError& error) {
      if (error.transient() || connection.lost()) throw;
    }
  });
  connection.execute("ROLLBACK TO dray_probe");
  return updated && calls["Handler_update"] == 1 && calls["Handler_delete"] == 0;
}

// InnoDB counts the rows of a cascade, for all clients together, and the session does not.
bool runs_without_cascades(Connection& connection, const std::function<void()>& work) {
  Counters rows = measure(
      connection,
      "'Innodb_rows_deleted', 'Innodb_rows_updated', 'Handler_delete', 'Handler_update'", work);
  return rows.size() == 4 && rows["Innodb_rows_deleted"] == rows["Handler_delete"] &&
         rows["Innodb_rows_updated"] == rows["Handler_update"];
}

}  // namespace dray::mysql
