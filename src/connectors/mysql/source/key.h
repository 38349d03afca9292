#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clients/mysql/connection.h"
#include "connectors/mysql/column.h"

namespace dray::mysql::source {

// A place in an index: the values of its first columns, as SQL literals. The server alone compares
// them, so collations hold. Nothing stands for NULL.
using Bound = std::vector<std::optional<std::string>>;

// An index, as a way to walk a table in order and to cut it into ranges.
struct Key {
  struct Part {
    TableColumn column;
    bool descending = false;
    std::string prefix;  // Its length, if the index holds only that of the value.
  };

  std::string name;
  std::vector<Part> parts;
  bool unique = false;
  bool is_complete = true;  // `parts` has all of it: no expression, and no hidden column.
  bool sorted = true;       // A B-tree over whole columns.

  // What follows ORDER BY.
  std::string order() const;
  // The first parts, as far as a literal can name their values exactly.
  std::size_t parts_with_bounds() const;

  // What to select to learn a row's place, and the bound that the selected values make.
  std::string place() const;
  Bound bound_of(const Row& place) const;

  // Conditions of which each row meets exactly one.
  std::string up_to(const Bound& bound) const;
  std::string after(const Bound& bound) const;
};

// The table's indexes, the one that holds its rows first; none if the user may not see them.
std::vector<Key> read_keys(Connection& connection, const std::string& table,
                           const std::vector<TableColumn>& columns);

}  // namespace dray::mysql::source
