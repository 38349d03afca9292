#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "connectors/mysql/sink/load.h"
#include "connectors/mysql/sink/wire_rows.h"

namespace dray::mysql {

// Sends rows over one connection, inside its open transaction, as prepared multi-row INSERTs.
// Where a statement fails on its data, it narrows down to the rows at fault.
class Inserter {
 public:
  // `error` may be a warning.
  using Refused = std::function<void(std::size_t row, const ServerError& error)>;

  // In a quick pass, throws Restart at what only a careful one can settle.
  Inserter(Connection& connection, const Load& load);

  Connection& connection() { return connection_; }

  // Inserts the rows in order, but for those that it hands to `refused`.
  void insert(const WireRows& rows, std::size_t begin, std::size_t end, const Refused& refused);
  // Whether a row from WireRows::encode_row() would clash. First rolls the transaction back.
  bool would_clash(std::string_view row);

 private:
  std::optional<ServerError> send(const WireRows& rows, std::size_t begin, std::size_t end);
  Statement& statement_for(std::size_t rows);

  Connection& connection_;
  const Load& load_;
  std::string column_list_;
  std::vector<WireType> types_;
  std::size_t most_rows_;
  std::size_t rows_at_once_;  // Falls with each failure, and recovers with each success.
  std::map<std::size_t, Statement> statements_;
  Bytes packet_;
};

}  // namespace dray::mysql
