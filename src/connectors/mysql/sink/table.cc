#include "connectors/mysql/sink/table.h"

#include <fmt/format.h>
#include <mysqld_error.h>

#include <algorithm>
#include <set>

#include "dray/text.h"

namespace dray::mysql {
namespace {

using Privileges = std::set<std::string, std::less<>>;

bool holds(const Privileges& privileges, std::string_view name) {
  return privileges.contains(name) || privileges.contains("ALL PRIVILEGES");
}

// Those that cover the whole database. A grant on a pattern of names is not counted.
Privileges read_privileges(Session& session) {
  const std::string plain = identifier(session.database()) + ".* ";
  std::string escaped;
  for (const char byte : plain) {
    if (byte == '_' || byte == '%') escaped += '\\';
    escaped += byte;
  }
  Privileges privileges;
  for (const Row& row : session.connection().query("SHOW GRANTS")) {
    const std::string line = row[0].value_or("");
    const std::size_t list = line.find(' ');
    const std::size_t on = line.find(" ON ");
    if (on == std::string::npos || line.find('`') < on) continue;
    const std::string scope = line.substr(on + 4);
    if (!scope.starts_with("*.* ") && !scope.starts_with(plain) && !scope.starts_with(escaped)) {
      continue;
    }
    // The server lists what is revoked from a global grant after the grants.
    for (const std::string& name : split_list(line.substr(list, on - list), ',')) {
      if (line.starts_with("GRANT ")) {
        privileges.insert(name);
      } else if (name == "ALL PRIVILEGES") {
        privileges.clear();
      } else {
        privileges.erase(name);
        privileges.erase("ALL PRIVILEGES");
      }
    }
  }
  return privileges;
}

bool shows_triggers(Session& session) {
  const std::string sql = fmt::format(
      "SELECT 1 FROM information_schema.triggers "
      "WHERE event_object_schema = {} AND event_object_table = {} LIMIT 1",
      literal(session.database()), literal(session.table()));
  return session.connection().value(sql).has_value();
}

}  // namespace

bool has_more_rows_than(Session& session, std::uint64_t rows) {
  try {
    const std::string table = identifier(session.table());
    return session.connection()
        .value(fmt::format("SELECT 1 FROM {} LIMIT 1 OFFSET {}", table, rows))
        .has_value();
  } catch (const ServerError& error) {
    if (error.number() != ER_TABLEACCESS_DENIED_ERROR) throw;
    return true;
  }
}

Triggers find_triggers(Session& session) {
  if (shows_triggers(session)) return Triggers::some;
  return holds(read_privileges(session), "TRIGGER") ? Triggers::none : Triggers::hidden;
}

std::optional<std::string> obstacle_to_swap(Session& session, const Definition& definition) {
  if (definition.has_foreign_key) return "it has a foreign key";
  if (definition.has_named_check) return "a copy would rename its CHECK constraints";
  const Privileges privileges = read_privileges(session);
  for (const char* name :
       {"SELECT", "INSERT", "CREATE", "ALTER", "DROP", "LOCK TABLES", "TRIGGER"}) {
    if (!holds(privileges, name)) {
      return fmt::format("the user lacks the {} privilege on the database", name);
    }
  }
  if (shows_triggers(session)) return "it has a trigger";
  // Foreign keys from tables that the user cannot see are listed nowhere. This statement can never
  // succeed, for its repeated column, but the server first objects to any foreign key or partition.
  const unsigned error = session.connection().error_of(
      fmt::format("ALTER TABLE {} ENGINE=MyISAM, ADD _dray_probe INT, ADD _dray_probe INT",
                  identifier(session.table())));
  constexpr unsigned kForeignKeyKeepsEngine = 3776;
  if (error == ER_DUP_FIELDNAME) return std::nullopt;
  if (error == kForeignKeyKeepsEngine) return "a foreign key refers to it";
  if (error == ER_CHECK_NOT_IMPLEMENTED) return "it is partitioned";
  return fmt::format("the search for foreign keys ended in MySQL error {}", error);
}

void refuse_cascades(Session& session) {
  const std::vector<Row> children = session.connection().query(
      fmt::format("SELECT constraint_schema, table_name, delete_rule "
                  "FROM information_schema.referential_constraints "
                  "WHERE unique_constraint_schema = {0} AND referenced_table_name = {1} "
                  "AND delete_rule IN ('CASCADE', 'SET NULL') "
                  "AND NOT (constraint_schema = {0} AND table_name = {1})",
                  literal(session.database()), literal(session.table())));
  for (const Row& child : children) {
    const std::string name =
        identifier(child[0].value_or("")) + "." + identifier(child[1].value_or(""));
    if (!session.connection().value(fmt::format("SELECT 1 FROM {} LIMIT 1", name))) continue;
    throw Error(Code::conflict, session.name(),
                fmt::format("overwriting would also change {}, through ON DELETE {}", name,
                            child[2].value_or("")),
                "empty that table first, or append");
  }
}

}  // namespace dray::mysql
