#include "connectors/mysql/sink/removal.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <mysqld_error.h>

#include <algorithm>

#include "connectors/mysql/catalog.h"
#include "connectors/mysql/sink/children.h"
#include "connectors/mysql/sink/mapping.h"
#include "connectors/mysql/sink/slice.h"
#include "connectors/mysql/sink/upsert.h"

namespace dray::mysql {
namespace {

// Each level of a tree costs a pass over the table.
constexpr int kMostLevels = 32;

constexpr const char* kKeepOrCascade =
    "keep those rows in the input, or delete what refers to them first; -w cascade=true lets ON "
    "DELETE CASCADE and SET NULL take their course";

std::vector<std::string> qualified(const std::string& table,
                                   const std::vector<std::string>& names) {
  std::vector<std::string> columns;
  columns.reserve(names.size());
  for (const std::string& name : names) columns.push_back(table + "." + identifier(name));
  return columns;
}

std::string equal(const std::vector<std::string>& left, const std::vector<std::string>& right) {
  return fmt::format("({}) = ({})", fmt::join(left, ", "), fmt::join(right, ", "));
}

// Whether a row of `_dray_child` refers to the row of `parent`.
std::string refers_to(const std::string& parent, const ForeignKey& key) {
  return equal(qualified("_dray_child", key.columns), qualified(parent, key.parent_columns));
}

std::string is_not_its_own_parent(const ForeignKey& key) {
  return "NOT " + refers_to("_dray_child", key);
}

}  // namespace

Removal::Removal(const Run& run)
    : session_(run.session),
      load_(run.load),
      lessons_(run.lessons),
      table_(identifier(load_.target)),
      in_slice_(load_.slice ? load_.slice->condition : "TRUE"),
      may_have_hidden_children_(load_.children.may_be_more && !load_.cascades) {}

std::string Removal::statement() const {
  return "DELETE FROM " + table_ +
         (load_.upsert ? " WHERE " + where_leftover() : where_slice(load_));
}

void Removal::begin() {
  if (may_have_hidden_children_ && load_.children.keys.empty() &&
      session_.kind() != ServerKind::mariadb) {
    may_have_hidden_children_ = !proves_to_be_childless(session_, where_slice(load_));
  }
  if (!load_.upsert) return remove(in_slice_);
  Connection& connection = session_.connection();
  connection.query(fmt::format("SELECT COUNT(*) FROM {} WHERE {} FOR UPDATE", table_, in_slice_));
  std::vector<std::string> tests = {"TRUE"};
  for (const TableColumn& column : columns_at(load_.columns, load_.upsert->key_columns)) {
    const std::string name = table_ + "." + identifier(column.name);
    if (column.nullable) {
      remove(fmt::format("{} AND {} IS NULL", in_slice_, name));  // No new row can match these.
      tests.push_back(name + " IS NOT NULL");
    } else if (column.auto_increment) {
      const std::optional<std::string> last =
          connection.value(fmt::format("SELECT MAX({}) FROM {} LOCK IN SHARE MODE", name, table_));
      tests.push_back(last ? fmt::format("{} <= {}", name, *last) : "FALSE");
    }
  }
  has_old_key_ = fmt::to_string(fmt::join(tests, " AND "));
}

void Removal::remove_leftovers() {
  if (load_.upsert) remove(where_leftover());
}

std::string Removal::where_leftover() const {
  const std::string seen = SeenKeys::table_of(load_).name;
  const std::vector<std::string>& key = load_.upsert->key.columns;
  return fmt::format("{} AND {} AND NOT EXISTS (SELECT 1 FROM {} WHERE {})", in_slice_,
                     has_old_key_, seen, equal(qualified(seen, key), qualified(table_, key)));
}

void Removal::remove(const std::string& condition) {
  std::vector<const ForeignKey*> own;
  for (const ForeignKey& key : load_.children.keys) {
    if (key.is_own) {
      own.push_back(&key);
    } else {
      refuse_if_referred_to(condition, key);
    }
  }
  if (!own.empty()) remove_leaves(condition, own);
  for (const ForeignKey* key : own) refuse_if_referred_to(condition, *key);
  execute_delete(condition);
}

// InnoDB checks each row as it goes, so among rows that all go the children must go first.
void Removal::remove_leaves(const std::string& condition,
                            const std::vector<const ForeignKey*>& own) {
  const std::vector<TableColumn> columns = read_columns(session_.connection(), load_.target);
  std::string is_leaf = condition;
  std::vector<std::string> cuts;
  for (const ForeignKey* key : own) {
    // DISTINCT makes the server copy the rows, without which it would not read what it deletes
    // from.
    is_leaf += fmt::format(
        " AND NOT EXISTS (SELECT 1 FROM (SELECT DISTINCT {} FROM {} AS _dray_child "
        "LOCK IN SHARE MODE) AS _dray_child WHERE {})",
        fmt::join(qualified("_dray_child", key->columns), ", "), table_, refers_to(table_, *key));
    for (const std::string& name : key->columns) {
      const std::optional<std::size_t> at = find_column(columns, name);
      if (at && columns[*at].nullable) cuts.push_back(identifier(name) + " = NULL");
    }
  }
  for (int level = 0; level < kMostLevels || cuts.empty(); ++level) {
    if (execute_delete(is_leaf) == 0) break;
  }
  // What is left is in a cycle, lies deep, or is referred to by a row that stays.
  if (cuts.empty()) return;
  session_.connection().execute(
      fmt::format("UPDATE {} SET {} WHERE {}", table_, fmt::join(cuts, ", "), condition));
}

// The locks keep a child from arriving before the DELETE.
void Removal::refuse_if_referred_to(const std::string& condition, const ForeignKey& key) {
  if (key.cascades && load_.cascades) return;
  const std::vector<Row> parents = session_.connection().query(fmt::format(
      "SELECT {} FROM {} WHERE {} AND EXISTS (SELECT 1 FROM {} AS _dray_child WHERE {} AND {} "
      "LOCK IN SHARE MODE) LIMIT 1 FOR UPDATE",
      fmt::join(qualified(table_, key.parent_columns), ", "), table_, condition, key.table,
      refers_to(table_, key), key.is_own ? is_not_its_own_parent(key) : "TRUE"));
  if (parents.empty()) return;
  std::vector<std::string> values;
  for (const std::optional<std::string>& value : parents[0]) {
    values.push_back(dray::quoted(value.value_or("")));
  }
  refuse(fmt::format("{} refers to a row, with {} = {},", key.table,
                     fmt::join(key.parent_columns, ", "), fmt::join(values, ", ")),
         kKeepOrCascade);
}

std::uint64_t Removal::execute_delete(const std::string& condition) {
  Connection& connection = session_.connection();
  std::uint64_t deleted = 0;
  const auto work = [&] {
    deleted = connection.execute(fmt::format("DELETE FROM {} WHERE {}", table_, condition));
  };
  try {
    if (!may_have_hidden_children_) {
      work();
    } else if (!runs_without_cascades(connection, work) && deleted > 0) {
      refuse("a table that the user cannot see may refer to rows",
             "let the user see every foreign key, with GRANT REFERENCES ON *.*; or add -w "
             "cascade=true, which lets ON DELETE CASCADE and SET NULL take their course");
    }
  } catch (const ServerError& error) {
    if (error.number() != ER_ROW_IS_REFERENCED && error.number() != ER_ROW_IS_REFERENCED_2) throw;
    refuse("a foreign key refers to a row", error.problem() + "; " + kKeepOrCascade);
  }
  return deleted;
}

// A merge deletes only what the input lacks, so it may succeed where this has not.
void Removal::refuse(const std::string& problem, const std::string& hint) {
  const Error error(Code::conflict, session_.name(), problem + " that the overwrite would delete",
                    hint);
  if (load_.upsert || lessons_.cannot_delete) throw Error(error);
  lessons_.cannot_delete = error;
  throw Restart();
}

}  // namespace dray::mysql
