#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/sql/statement.h"
#include "engine/sql/tokens.h"
#include "engine/typed_source.h"

namespace dray {

// The DuckDB that a job's row functions share. A job without any never loads it.
class Calculator {
 public:
  explicit Calculator(std::size_t memory) : memory_(memory) {}
  sql::Database& database();

 private:
  std::size_t memory_;
  std::optional<sql::Database> database_;
};

// Whether an expression may look at other rows than its own, aggregates aside.
bool looks_across_rows(sql::Tokens tokens);

// Computes SQL expressions over one batch at a time, on the calling thread. Only the columns that
// they mention go through DuckDB, and only their results come back.
class RowFunction {
 public:
  struct Query {
    std::string where;                // May be empty.
    std::vector<std::string> select;  // May be empty.
    std::string options;              // Those that gave the text, for messages.
    bool one_to_one = false;          // No row may be dropped or repeated.
  };

  struct Result {
    std::optional<RowList> rows;  // The input row of each result; unset where each is its own.
    std::vector<Column> columns;
  };

  RowFunction(Calculator& calculator, RowShape shape, const Query& query);

  const Schema& schema() const { return schema_; }
  const std::vector<bool>& used() const { return used_; }

  // Thread-safe. Columns that are not used() may be left empty.
  Result apply(const std::vector<Column>& columns, std::size_t rows) const;

 private:
  std::unique_ptr<sql::Statement> borrow() const;

  sql::Database& database_;
  RowShape shape_;
  std::vector<bool> used_;
  std::vector<bool> searched_;  // Lines that need no disguise, which costs a pass over them.
  bool numbered_;
  std::string sql_;
  std::string where_;
  sql::Disguises disguises_;
  Schema schema_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<sql::Statement>> idle_;
};

}  // namespace dray
