#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "clients/mysql/connection.h"
#include "connectors/mysql/column.h"
#include "dray/column.h"

namespace dray::mysql {

// Removes the first character from valid UTF-8.
char32_t take_character(std::string_view& text);

// Tells which texts a column takes for one key, from the server's weight for each character. It
// may keep apart what the server would not: beyond U+FFFF, and where letters combine.
class Collation {
 public:
  Collation(Connection& connection, const TableColumn& column);

  // Thread-safe. Bytes that are equal for equal keys.
  Column fold(const Column& texts) const;

 private:
  void ask_weights(Connection& connection, const std::string& in_collation);

  bool pads_ = false;                 // Trailing spaces do not count.
  std::vector<std::string> weights_;  // By character; none where its bytes decide.
};

}  // namespace dray::mysql
