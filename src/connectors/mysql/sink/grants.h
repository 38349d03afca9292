#pragma once

#include <set>
#include <string>
#include <string_view>

#include "clients/mysql/connection.h"

namespace dray::mysql {

// The privileges that the user surely has on every table of a database: globally, by its name, by a
// pattern or through an active role. One that is not here may still be granted on a single table.
class Grants {
 public:
  Grants(Connection& connection, const std::string& database);

  bool hold(std::string_view privilege) const { return held_.contains(privilege); }

 private:
  std::set<std::string, std::less<>> held_;
};

}  // namespace dray::mysql
