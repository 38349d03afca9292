#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "clients/mysql/login.h"
#include "connectors/mysql/source/route.h"
#include "dray/options.h"

namespace dray::mysql::source {

// What a source's options ask for.
struct Request {
  explicit Request(const Options& options);

  Schema columns;  // Empty for all.
  std::string filter;
  std::string query;
  bool in_snapshot;
  bool keeps_zero_dates;
  std::size_t connections;
};

// One table or view, or the query in one database.
struct Shard {
  TableUrl url;
  std::size_t server = 0;
  std::vector<TableColumn> columns;  // Those of a query have only a name and a type.
  std::optional<Key> primary_key;
  ServerKind kind = ServerKind::other;
  bool is_table = false;
  Route route;  // Not of a query.

  std::uint64_t weight() const { return route.rows * route.row_bytes; }
};

// Looks in the connection's database. Refuses what the user may not read, and a filter or query
// that is more than that.
Shard describe(Connection& connection, const TableUrl& url, const Request& request);

// What to select for a column's values.
std::string expression_for(const TableColumn& column);

}  // namespace dray::mysql::source
