#include "connectors/mysql/sink/new_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace dray::mysql {
namespace {

constexpr int kMostDigits = 65;
constexpr int kLargestScale = 30;
constexpr int kSecondDigits = 6;

// Whether JSON of this type may hold a number that a JSON column would change.
bool holds_fractions(const Type& type) {
  return type.kind == Kind::float32 || type.kind == Kind::float64 || type.kind == Kind::decimal ||
         type.kind == Kind::json || std::ranges::any_of(type.children, [](const Field& child) {
           return holds_fractions(child.type);
         });
}

std::string temporal_type(std::string_view name, const Type& type, bool guessed) {
  // Declared nanoseconds are mostly unused; a value that does use them is rejected.
  if (type.scale > kSecondDigits && guessed) return "longtext";
  if (type.scale == 0) return std::string(name);
  return fmt::format("{}({})", name, std::min<int>(type.scale, kSecondDigits));
}

// Text has no length, so that no later append finds a column too short.
std::string declared_type(const Type& type, bool guessed) {
  const char* sign = type.is_unsigned() ? " unsigned" : "";
  switch (type.kind) {
    case Kind::boolean:
      return "tinyint(1)";
    case Kind::int8:
    case Kind::uint8:
      return fmt::format("tinyint{}", sign);
    case Kind::int16:
    case Kind::uint16:
      return fmt::format("smallint{}", sign);
    case Kind::int32:
    case Kind::uint32:
      return fmt::format("int{}", sign);
    case Kind::int64:
    case Kind::uint64:
      return fmt::format("bigint{}", sign);
    case Kind::float32:
      return "float";
    case Kind::float64:
      return "double";
    case Kind::decimal:
      if (type.precision > kMostDigits || type.scale > kLargestScale) return "longtext";
      return fmt::format("decimal({},{})", type.precision, type.scale);
    case Kind::date:
      return "date";
    case Kind::time:
    case Kind::duration:
      return temporal_type("time", type, guessed);
    case Kind::timestamp:
      return temporal_type("datetime", type, guessed);
    case Kind::line:
    case Kind::binary:
      return "longblob";
    case Kind::json:
      return "json";
    case Kind::list:
    case Kind::map:
    case Kind::record:
      return holds_fractions(type) ? "longtext" : "json";
    default:
      return "longtext";
  }
}

std::vector<std::size_t> find_key(const Schema& input, const std::vector<std::string>& names) {
  std::vector<std::size_t> key;
  for (const std::string& name : names) {
    const std::optional<std::size_t> found = find_field(input, name);
    if (!found) {
      throw Error(Code::usage, "option primary_key",
                  fmt::format("the input has no column {}", dray::quoted(name)),
                  suggest(name, names_of(input)));
    }
    key.push_back(*found);
  }
  return key;
}

// Keys need a length. Text gets the one collation that tells all values apart.
void make_key(const std::vector<std::size_t>& key, std::vector<TableColumn>& columns) {
  constexpr std::size_t kLongestKey = 3072;
  constexpr std::size_t kLongestOtherValue = 32;
  const auto long_ones = static_cast<std::size_t>(
      std::ranges::count_if(key, [&](std::size_t at) { return columns[at].type.is_bytes(); }));
  const std::size_t room = kLongestKey - (key.size() - long_ones) * kLongestOtherValue;
  for (const std::size_t at : key) {
    TableColumn& column = columns[at];
    if (column.type.kind == Kind::binary) {
      column = column_of(column.name, fmt::format("varbinary({})", room / long_ones), "");
    } else if (column.type.is_bytes()) {
      column = column_of(column.name, fmt::format("varchar({})", room / long_ones / 4),
                         "utf8mb4_0900_bin");
    }
    column.nullable = false;
  }
}

std::string clause_of(const TableColumn& column) {
  std::string clause = identifier(column.name) + " " + column.type_name();
  if (!column.collation.empty()) clause += " COLLATE " + column.collation;
  clause += column.nullable ? "" : " NOT NULL";
  return column.type.instant ? clause + " COMMENT " + literal(kUtcComment) : clause;
}

}  // namespace

Table design_table(const Schema& input, const std::vector<std::string>& primary_key,
                   bool types_are_guessed) {
  Table table;
  for (const Field& field : input) {
    TableColumn column = column_of(field.name, declared_type(field.type, types_are_guessed), "");
    column.type.instant = column.family == Family::datetime && field.type.instant;
    table.columns.push_back(std::move(column));
  }
  const std::vector<std::size_t> key = find_key(input, primary_key);
  make_key(key, table.columns);

  Definition& definition = table.definition;
  definition.engine = "InnoDB";
  for (const TableColumn& column : table.columns) definition.clauses.push_back(clause_of(column));
  if (!key.empty()) {
    Index& index = definition.indexes.emplace_back(Index{Index::Sort::primary, "PRIMARY"});
    std::vector<TableColumn> columns;
    for (const std::size_t at : key) {
      columns.push_back(table.columns[at]);
      index.columns.push_back(table.columns[at].name);
    }
    definition.clauses.push_back(fmt::format("PRIMARY KEY ({})", column_list(columns)));
  }
  definition.clauses.emplace_back("ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4");
  return table;
}

std::string create_statement(const std::string& name, const Definition& definition,
                             const std::string& extra_column) {
  std::vector<std::string> clauses(definition.clauses.begin(), definition.clauses.end() - 1);
  if (!extra_column.empty()) clauses.push_back(extra_column);
  return fmt::format("CREATE TABLE {} (\n  {}\n) {}", identifier(name), fmt::join(clauses, ",\n  "),
                     definition.clauses.back());
}

}  // namespace dray::mysql
