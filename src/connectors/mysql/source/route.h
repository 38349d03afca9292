#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/source/key.h"

namespace dray::mysql::source {

// How the server goes through the rows of a table or view.
struct Route {
  std::string table;   // As SQL has it.
  std::string hint;    // On the index to use.
  std::string filter;  // In brackets; or empty.
  std::optional<Key> key;
  bool has_ranges = false;      // The rows may be read in ranges of the key.
  bool filter_narrows = false;  // The filter picks a part of the key's index.
  bool fixed_order = false;     // The rows come in one order, whichever columns are selected.

  // Estimates. `rows` counts those that the server visits.
  std::uint64_t rows = 0;
  std::size_t row_bytes = 1;

  // What follows a statement's columns.
  std::string clauses(std::vector<std::string> conditions = {}, bool filtered = true) const;
};

struct TableFacts {
  std::string name;
  std::string selected;  // A list of the columns that are read.
  std::size_t row_bytes = 1;
  std::vector<Key> keys;
  bool is_view = false;
  bool has_snapshots = false;  // As InnoDB has.
  bool fits_memory = false;    // The server's.
};

Route find_route(Connection& connection, const TableFacts& table, const std::string& filter,
                 bool in_snapshot);

// How many entries of the route's key the server expects to meet the conditions.
std::uint64_t estimate_rows(Connection& connection, Route route,
                            std::vector<std::string> conditions);

}  // namespace dray::mysql::source
