#include "connectors/mysql/column.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "clients/mysql/connection.h"
#include "connectors/mysql/definition.h"
#include "dray/text.h"

namespace dray::mysql {
namespace {

struct KnownType {
  std::string_view name;
  Family family;
  Kind kind;
  std::size_t length = 0;  // Where the name implies it: an integer's bits, a large object's bytes.
};

constexpr std::size_t kLongest = 0xFFFF'FFFF;

constexpr auto kKnownTypes = std::to_array<KnownType>({
    {"tinyint", Family::integer, Kind::int8, 8},
    {"smallint", Family::integer, Kind::int16, 16},
    {"mediumint", Family::integer, Kind::int32, 24},
    {"int", Family::integer, Kind::int32, 32},
    {"bigint", Family::integer, Kind::int64, 64},
    {"bit", Family::bit, Kind::uint64},
    {"year", Family::year, Kind::int16},
    {"decimal", Family::decimal, Kind::decimal},
    {"float", Family::floating, Kind::float32},
    {"double", Family::floating, Kind::float64},
    {"date", Family::date, Kind::date},
    {"datetime", Family::datetime, Kind::timestamp},
    {"timestamp", Family::timestamp, Kind::timestamp},
    {"time", Family::time, Kind::duration},
    {"char", Family::fixed_text, Kind::string},
    {"varchar", Family::text, Kind::string},
    {"tinytext", Family::text, Kind::string, 0xFF},
    {"text", Family::text, Kind::string, 0xFFFF},
    {"mediumtext", Family::text, Kind::string, 0xFF'FFFF},
    {"longtext", Family::text, Kind::string, kLongest},
    {"binary", Family::fixed_binary, Kind::binary},
    {"varbinary", Family::binary, Kind::binary},
    {"tinyblob", Family::binary, Kind::binary, 0xFF},
    {"blob", Family::binary, Kind::binary, 0xFFFF},
    {"mediumblob", Family::binary, Kind::binary, 0xFF'FFFF},
    {"longblob", Family::binary, Kind::binary, kLongest},
    {"enum", Family::enumeration, Kind::string},
    {"set", Family::set, Kind::string},
    {"json", Family::json, Kind::json},
    {"geometry", Family::geometry, Kind::binary},
    {"point", Family::geometry, Kind::binary},
    {"linestring", Family::geometry, Kind::binary},
    {"polygon", Family::geometry, Kind::binary},
    {"multipoint", Family::geometry, Kind::binary},
    {"multilinestring", Family::geometry, Kind::binary},
    {"multipolygon", Family::geometry, Kind::binary},
    {"geomcollection", Family::geometry, Kind::binary},
    {"geometrycollection", Family::geometry, Kind::binary},
    {"vector", Family::binary, Kind::binary, kLongest},
});

// Any other type, such as MariaDB's UUID and INET6, gets text, and the server judges it.
constexpr KnownType kOtherType{"", Family::text, Kind::string, kLongest};

Kind unsigned_of(Kind kind) {
  const int distance = static_cast<int>(Kind::uint8) - static_cast<int>(Kind::int8);
  return static_cast<Kind>(static_cast<int>(kind) + distance);
}

// `arguments` is what follows the type's name: "(12,2) unsigned".
void apply_arguments(std::string_view arguments, TableColumn& column) {
  std::vector<int> numbers;
  if (arguments.starts_with('(')) {
    for (const std::string& text : split_list(arguments.substr(1, arguments.find(')') - 1), ',')) {
      numbers.push_back(std::stoi(text));
    }
  }
  if (column.family == Family::floating && numbers.size() == 2) column.decimals = numbers[1];
  numbers.resize(2);
  column.is_unsigned = arguments.find(" unsigned") != std::string_view::npos;
  if (column.length == 0) column.length = static_cast<std::size_t>(numbers[0]);

  Type& type = column.type;
  if (column.family == Family::integer && column.is_unsigned) type.kind = unsigned_of(type.kind);
  if (type.kind == Kind::decimal) type = Type::decimal(numbers[0], numbers[1]);
  if (type.kind == Kind::timestamp || type.kind == Kind::duration) {
    type = Type::temporal(type.kind, numbers[0]);
  }
  type.zero_dates = type.kind == Kind::date || type.kind == Kind::timestamp;
  type.instant = column.family == Family::timestamp;
}

}  // namespace

std::string TableColumn::type_name() const {
  std::string text = labels.empty() ? declared : declared.substr(0, declared.find('('));
  for (char& letter : text) letter = static_cast<char>(std::toupper(letter));
  return text;
}

bool TableColumn::compares_bytes() const {
  if (family == Family::floating) return false;          // 0 and -0.
  if (collation.empty()) return family != Family::text;  // A UUID has several spellings.
  return !labels.empty() || collation == exact_collation(ServerKind::mysql) ||
         collation == exact_collation(ServerKind::mariadb);
}

std::string exact_collation(ServerKind kind) {
  if (kind == ServerKind::mysql) return "utf8mb4_0900_bin";
  return kind == ServerKind::mariadb ? "utf8mb4_nopad_bin" : "";
}

TableColumn column_of(std::string name, std::string declared, std::string collation) {
  TableColumn column{
      .name = std::move(name), .declared = std::move(declared), .collation = std::move(collation)};
  const std::string_view text = column.declared;
  const std::string_view base = text.substr(0, text.find_first_of("( "));
  const auto* found = std::ranges::find(kKnownTypes, base, &KnownType::name);
  const KnownType& known = found == kKnownTypes.end() ? kOtherType : *found;
  column.family = known.family;
  column.type.kind = known.kind;
  column.length = known.length;
  column.length_in_bytes = known.kind == Kind::binary || known.length > 0;
  if (known.family == Family::enumeration || known.family == Family::set) {
    column.labels = quoted_parts(text, '\'');
  } else {
    apply_arguments(text.substr(base.size()), column);
  }
  return column;
}

std::string column_list(const std::vector<TableColumn>& columns) {
  std::string list;
  for (const TableColumn& column : columns) {
    list += (list.empty() ? "" : ", ") + identifier(column.name);
  }
  return list;
}

}  // namespace dray::mysql
