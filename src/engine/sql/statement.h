#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "engine/sql/database.h"
#include "engine/sql/disguise.h"
#include "engine/sql/from_duckdb.h"

namespace dray::sql {

// One prepared query on a connection of its own. One thread at a time uses it.
class Statement {
 public:
  // `where` names the options that gave the text, for messages.
  Statement(Database& database, const std::string& sql, std::string where, Disguises disguises);
  Statement(const Statement&) = delete;
  Statement& operator=(const Statement&) = delete;
  ~Statement();

  const Schema& schema() const { return schema_; }

  void execute();
  // The result's next rows, about `bytes` of them, with their places numbered from 0; none at
  // the end.
  Batch fetch(std::size_t bytes);
  void interrupt();  // From any thread.

 private:
  // Returns whether dray has every result type. `casts` gets a select list that would make it so.
  bool prepare(const std::string& sql, std::string& casts);
  void check_result();

  Database& database_;
  std::string where_;
  Disguises disguises_;
  Database::Connection connection_;
  duck::Owned<duck::Prepared, &duck::Api::destroy_prepare> prepared_;
  duck::Result result_{};
  bool ended_ = true;
  Place next_place_ = 0;
  std::vector<VectorReader> readers_;
  Schema schema_;
};

}  // namespace dray::sql
