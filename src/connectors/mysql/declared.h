#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "clients/mysql/server_kind.h"
#include "dray/source.h"

namespace dray::mysql {

inline constexpr std::string_view kDeclaringConnector = "mysql";

// One of Declaration::columns, on its way from a table that is read to one that is created.
struct Declared {
  ServerKind server = ServerKind::other;
  std::string type;
  std::string collation;
  std::string in_key;  // What follows its name in the primary key: "(10) DESC".

  std::string text() const;
  static std::optional<Declared> of(const Declaration& declaration, std::size_t column);
};

}  // namespace dray::mysql
