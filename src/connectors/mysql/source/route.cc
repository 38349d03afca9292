#include "connectors/mysql/source/route.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace dray::mysql::source {
namespace {

// A table of fewer rows is read in its own order, since no other index could save much.
constexpr std::uint64_t kManyRows = 20'000;

// What EXPLAIN says of a statement over one table.
struct Plan {
  bool reads_others = false;
  bool reads_all = false;
  std::string index;
  std::uint64_t rows = 0;
};

Plan explain(Connection& connection, const std::string& statement) {
  const std::vector<Row> rows = connection.query("EXPLAIN FORMAT=TRADITIONAL " + statement);
  constexpr std::size_t kMariaDbColumns = 10;  // MySQL has `partitions` before these.
  if (rows.empty() || rows[0].size() < kMariaDbColumns) return {.reads_all = true};
  const auto plan = rows[0].begin() + (rows[0].size() == kMariaDbColumns ? 3 : 4);
  return {.reads_others = rows.size() > 1,
          .reads_all = plan[0] == "ALL" || plan[0] == "index",
          .index = plan[2].value_or(""),
          .rows = std::strtoull(plan[5].value_or("").c_str(), nullptr, 10)};
}

// InnoDB keeps the rows in the first index, if that is unique and has no NULLs.
bool holds_rows(const Key& key, const TableFacts& table) {
  return &key == table.keys.data() && key.unique &&
         std::ranges::none_of(key.parts,
                              [](const Key::Part& part) { return part.column.nullable; });
}

// The indexes worth reading through, the best first.
std::vector<const Key*> keys_to_try(const TableFacts& table, const std::optional<Plan>& narrowed,
                                    bool is_large) {
  // Any other index costs a lookup per row, which is slow on disk.
  const bool takes_any =
      is_large && table.fits_memory && !table.keys.empty() && !holds_rows(table.keys[0], table);
  std::vector<const Key*> keys;
  for (const Key& key : table.keys) {
    const bool wanted = narrowed
                            ? key.name == narrowed->index
                            : holds_rows(key, table) || (takes_any && key.parts_with_bounds() > 0);
    if (wanted && key.sorted) keys.push_back(&key);
  }
  return keys;
}

}  // namespace

std::string Route::clauses(std::vector<std::string> conditions, bool filtered) const {
  if (filtered && !filter.empty()) conditions.push_back(filter);
  std::string text = "FROM " + table + hint;
  if (!conditions.empty()) text += fmt::format(" WHERE {}", fmt::join(conditions, " AND "));
  return key ? text + " ORDER BY " + key->order() : text;
}

Route find_route(Connection& connection, const TableFacts& table, const std::string& filter,
                 bool in_snapshot) {
  Route plain{.table = identifier(table.name), .filter = filter, .row_bytes = table.row_bytes};
  if (table.is_view) return plain;
  const std::string select = fmt::format("SELECT {} ", table.selected);
  plain.rows = explain(connection, select + plain.clauses({}, false)).rows;
  const bool is_large = plain.rows >= kManyRows;
  std::optional<Plan> narrowed;
  if (!filter.empty()) {
    const Plan plan = explain(connection, select + plain.clauses());
    if (plan.reads_others) return plain;
    if (is_large && !plan.reads_all) narrowed = plan;
  }
  if (narrowed) plain.rows = narrowed->rows;

  // The user may lack the right to a key's columns, and a filter may need a full-text index.
  const auto works = [&](const Route& route) {
    return connection.error_of(select + route.clauses() + " LIMIT 0") == 0;
  };
  Route route = plain;
  route.fixed_order = true;
  route.filter_narrows = narrowed.has_value();
  for (const Key* key : keys_to_try(table, narrowed, is_large)) {
    route.hint = fmt::format(" FORCE INDEX ({})", identifier(key->name));
    route.key = *key;
    // Without a snapshot, rows move between the ranges of a key that is not their own.
    route.has_ranges = key->parts_with_bounds() > 0 &&
                       (in_snapshot ? table.has_snapshots : holds_rows(*key, table));
    if (works(route)) return route;
  }
  route = plain;
  route.fixed_order = true;
  route.hint = " USE INDEX ()";
  return !narrowed && works(route) ? route : plain;
}

std::uint64_t estimate_rows(Connection& connection, Route route,
                            std::vector<std::string> conditions) {
  // Under FORCE INDEX, MySQL does not look into the index, and answers 1.
  const Key key = std::exchange(route.key, std::nullopt).value();
  route.hint = fmt::format(" USE INDEX ({})", identifier(key.name));
  const std::string clauses = route.clauses(std::move(conditions), route.filter_narrows);
  return explain(connection, fmt::format("SELECT {} {}", key.place(), clauses)).rows;
}

}  // namespace dray::mysql::source
