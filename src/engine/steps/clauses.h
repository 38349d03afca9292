#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "dray/options.h"
#include "dray/type.h"
#include "engine/shuffle/sort_key.h"

namespace dray {

// `where`, `select` and `order_by`, taken apart into the columns that they merely name, which
// then arrive as they were read, and the expressions that DuckDB must compute.
struct RowClauses {
  struct Value {
    std::optional<std::size_t> column;  // Of the input.
    std::size_t expression = 0;         // Otherwise.
    std::string name;                   // Empty where DuckDB gives it.
  };

  struct Key {
    Value value;
    SortColumn order;
  };

  std::string where;
  std::vector<std::string> expressions;
  std::vector<Value> select;
  std::vector<Key> order_by;
};

// Nothing where the clauses may look at several rows at once, or use a form that only DuckDB can
// take apart. Aggregates show only when the expressions are bound.
std::optional<RowClauses> row_clauses(const Options& options, const Schema& input);

// "option where", or "options where, select", for a message about the clauses as a whole.
std::string clause_names(const Options& options);

}  // namespace dray
