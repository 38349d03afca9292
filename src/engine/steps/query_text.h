#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "dray/options.h"
#include "engine/sql/tokens.h"

namespace dray {

// A job's `sql`, or its clauses, as one query over `input`.
class QueryText {
 public:
  explicit QueryText(const Options& options);
  QueryText(const QueryText&) = delete;
  QueryText& operator=(const QueryText&) = delete;
  ~QueryText() = default;

  // Without the clauses `order_by` and `limit`.
  std::string unordered() const;
  // Those clauses, for a result of this many columns. May be empty.
  std::string ordering(std::size_t columns) const;

  // The clauses over a table that has the column sql::kRowNumber too, which breaks ties. Nothing
  // where rows may merge, or that column could reach the result.
  std::optional<std::string> in_input_order(const std::string& numbered_table) const;
  // With the clause `order_by`.
  sql::Tokens tokens() const { return tokens_; }

  // The columns of `input` that it may refer to.
  std::vector<bool> used_columns(const Schema& input) const;
  bool aggregates() const;
  // Whether it is a `group_by` that costs little beside keeping its groups.
  bool only_totals() const;
  // Whether the result may depend on the order in which threads happen to see the rows.
  bool depends_on_order() const;

 private:
  const Options& options_;
  std::string text_;
  std::vector<sql::Token> tokens_;
};

}  // namespace dray
