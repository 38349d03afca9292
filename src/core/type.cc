#include "dray/type.h"

#include <strings.h>

namespace dray {

Type Type::decimal(int precision, int scale) {
  return {.kind = Kind::decimal,
          .precision = static_cast<std::uint8_t>(precision),
          .scale = static_cast<std::uint8_t>(scale)};
}

Type Type::temporal(Kind kind, int scale) {
  return {.kind = kind, .scale = static_cast<std::uint8_t>(scale)};
}

std::size_t Type::width() const {
  switch (kind) {
    case Kind::boolean:
    case Kind::int8:
    case Kind::uint8:
      return 1;
    case Kind::int16:
    case Kind::uint16:
      return 2;
    case Kind::int32:
    case Kind::uint32:
    case Kind::float32:
    case Kind::date:
      return 4;
    case Kind::decimal:
      if (precision > 38) return 32;
      return precision > 18 ? 16 : 8;
    default:
      return is_bytes() || is_nested() ? 0 : 8;
  }
}

bool Type::operator==(const Type& other) const = default;

std::vector<std::string> names_of(const Schema& schema) {
  std::vector<std::string> names;
  names.reserve(schema.size());
  for (const Field& field : schema) names.push_back(field.name);
  return names;
}

bool same_name(std::string_view left, std::string_view right) {
  return left.size() == right.size() &&
         (left.empty() || strncasecmp(left.data(), right.data(), left.size()) == 0);
}

std::optional<std::size_t> find_field(const Schema& schema, std::string_view name) {
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < schema.size(); ++i) {
    if (schema[i].name == name) return i;
    if (!found && same_name(schema[i].name, name)) found = i;
  }
  return found;
}

}  // namespace dray
