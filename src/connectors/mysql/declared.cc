#include "connectors/mysql/declared.h"

#include <fmt/format.h>

namespace dray::mysql {

// The type comes last, since its labels may hold any character.
std::string Declared::text() const {
  return fmt::format("{};{};{};{}", static_cast<int>(server), collation, in_key, type);
}

std::optional<Declared> Declared::of(const Declaration& declaration, std::size_t column) {
  if (declaration.connector != kDeclaringConnector || column >= declaration.columns.size() ||
      declaration.columns[column].empty()) {
    return std::nullopt;
  }
  std::string_view text = declaration.columns[column];
  const auto next_part = [&] {
    std::string part(text.substr(0, text.find(';')));
    text.remove_prefix(part.size() + 1);
    return part;
  };
  Declared declared{.server = static_cast<ServerKind>(std::stoi(next_part()))};
  declared.collation = next_part();
  declared.in_key = next_part();
  declared.type = text;
  return declared;
}

}  // namespace dray::mysql
