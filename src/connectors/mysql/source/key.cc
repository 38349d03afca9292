#include "connectors/mysql/source/key.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "connectors/mysql/catalog.h"

namespace dray::mysql::source {
namespace {

// An index serves only = on an ENUM, so a range of them is a list.
constexpr std::size_t kMostLabels = 256;

enum class Spelled : std::uint8_t { never, as_number, as_text, as_bytes };

Spelled spelling_of(const TableColumn& column) {
  switch (column.family) {
    case Family::integer:
    case Family::year:
    case Family::decimal:
      return Spelled::as_number;
    case Family::enumeration:
      return column.labels.size() <= kMostLabels ? Spelled::as_number : Spelled::never;
    case Family::date:
    case Family::datetime:
    case Family::timestamp:
    case Family::time:
      return Spelled::as_text;
    case Family::fixed_text:
    case Family::text:
      // MariaDB's UUID and INET6 have no collation.
      return column.collation.empty() ? Spelled::as_text : Spelled::as_bytes;
    case Family::fixed_binary:
    case Family::binary:
      return Spelled::as_bytes;
    default:
      return Spelled::never;
  }
}

std::string any_of(const std::vector<std::string>& conditions) {
  return conditions.empty() ? "FALSE" : fmt::format("({})", fmt::join(conditions, " OR "));
}

// `sign` is <, <=, > or >=.
std::string compare_labels(const TableColumn& column, std::string_view sign, std::size_t position) {
  std::vector<std::size_t> positions;
  for (std::size_t other = 0; other <= column.labels.size(); ++other) {
    if (other == position ? sign.ends_with('=') : (other < position) == sign.starts_with('<')) {
      positions.push_back(other);
    }
  }
  if (positions.empty()) return "FALSE";
  return fmt::format("{} IN ({})", identifier(column.name), fmt::join(positions, ", "));
}

// As an index compares: NULL is less than any value.
std::string compare(const TableColumn& column, std::string_view sign,
                    const std::optional<std::string>& value) {
  const std::string name = identifier(column.name);
  if (!value) {
    if (sign == "<") return "FALSE";
    if (sign == ">=") return "TRUE";
    return name + (sign == ">" ? " IS NOT NULL" : " IS NULL");
  }
  const std::string condition = column.family == Family::enumeration && sign != "="
                                    ? compare_labels(column, sign, std::stoul(*value))
                                    : fmt::format("{} {} {}", name, sign, *value);
  const bool with_nulls = column.nullable && sign.starts_with('<');
  return with_nulls ? any_of({condition, name + " IS NULL"}) : condition;
}

// Spelled out, since the server uses no index for (a, b) > (1, 2).
std::string side_of(const Key& key, const Bound& bound, bool after) {
  std::vector<std::string> cases;
  std::string equal_so_far;
  for (std::size_t at = 0; at < bound.size(); ++at) {
    const auto& [column, descending, prefix] = key.parts[at];
    std::string sign = after == descending ? "<" : ">";
    if (!after && at + 1 == bound.size()) sign += '=';
    cases.push_back(equal_so_far + compare(column, sign, bound[at]));
    equal_so_far += compare(column, "=", bound[at]) + " AND ";
  }
  return any_of(cases);
}

}  // namespace

std::string Key::order() const {
  std::vector<std::string> terms;
  terms.reserve(parts.size());
  for (const auto& [column, descending, prefix] : parts) {
    terms.push_back(identifier(column.name) + (descending ? " DESC" : ""));
  }
  return fmt::to_string(fmt::join(terms, ", "));
}

std::size_t Key::parts_with_bounds() const {
  const auto has_none = [](const Part& part) { return spelling_of(part.column) == Spelled::never; };
  return static_cast<std::size_t>(std::ranges::find_if(parts, has_none) - parts.begin());
}

std::string Key::place() const {
  std::vector<std::string> terms;
  for (std::size_t at = 0; at < parts_with_bounds(); ++at) {
    const TableColumn& column = parts[at].column;
    std::string& term = terms.emplace_back(identifier(column.name));
    if (spelling_of(column) == Spelled::as_bytes) term = fmt::format("HEX({})", term);
    if (column.family == Family::enumeration) term += " | 0";
  }
  return fmt::to_string(fmt::join(terms, ", "));
}

Bound Key::bound_of(const Row& place) const {
  Bound bound = place;
  for (std::size_t at = 0; at < bound.size(); ++at) {
    std::optional<std::string>& value = bound[at];
    const TableColumn& column = parts[at].column;
    if (!value) continue;
    if (spelling_of(column) == Spelled::as_text) value = literal(*value);
    if (spelling_of(column) == Spelled::as_bytes) {
      value =
          fmt::format("_{} X'{}'", column.collation.empty() ? "binary" : column.charset(), *value);
    }
  }
  return bound;
}

std::string Key::up_to(const Bound& bound) const { return side_of(*this, bound, false); }

std::string Key::after(const Bound& bound) const { return side_of(*this, bound, true); }

std::vector<Key> read_keys(Connection& connection, const std::string& table,
                           const std::vector<TableColumn>& columns) {
  enum : std::uint8_t { kRepeats = 1, kName, kColumn = 4, kDirection, kPrefix = 7, kType = 10 };
  std::vector<Row> rows;
  try {
    rows = connection.query("SHOW INDEX FROM " + identifier(table));
  } catch (const ServerError& error) {
    if (error.transient()) throw;
  }
  std::vector<Key> keys;
  for (const Row& row : rows) {
    const std::string name = row.at(kName).value_or("");
    auto key = std::ranges::find(keys, name, &Key::name);
    if (key == keys.end()) key = keys.insert(key, {.name = name, .unique = row[kRepeats] == "0"});
    const std::optional<std::size_t> column = find_column(columns, row.at(kColumn).value_or(""));
    key->is_complete = key->is_complete && column;
    key->sorted = key->sorted && column && !row.at(kPrefix) && row.at(kType) == "BTREE";
    if (column)
      key->parts.push_back({columns[*column], row[kDirection] == "D", row[kPrefix].value_or("")});
  }
  std::ranges::stable_partition(keys, [](const Key& key) { return key.name == "PRIMARY"; });
  return keys;
}

}  // namespace dray::mysql::source
