#include "connectors/mysql/source/union.h"

#include <fmt/format.h>

#include <algorithm>

#include "connectors/mysql/catalog.h"
#include "connectors/mysql/declared.h"

namespace dray::mysql::source {
namespace {

void refuse_missing_columns(const Shard& shard, const Shard& other) {
  for (const TableColumn& column : other.columns) {
    if (find_column(shard.columns, column.name)) continue;
    throw Error(Code::bad_input, shard.url.name(),
                fmt::format("it has no column {}, which {} has", dray::quoted(column.name),
                            other.url.name()),
                "name the columns that all shards have with -r columns");
  }
}

void align(Shard& shard, const Shard& first) {
  refuse_missing_columns(shard, first);
  refuse_missing_columns(first, shard);
  std::vector<TableColumn> columns;
  columns.reserve(first.columns.size());
  for (const TableColumn& column : first.columns) {
    columns.push_back(shard.columns[find_column(shard.columns, column.name).value()]);
  }
  shard.columns = std::move(columns);
}

bool is_converted(const Request& request, std::size_t column) {
  return !request.columns.empty() && request.columns[column].type.kind != Kind::untyped;
}

Field field_of(const std::vector<Shard>& shards, std::size_t at, const Request& request) {
  const TableColumn& first = shards[0].columns[at];
  Field field{first.name, is_converted(request, at) ? request.columns[at].type : first.type, false};
  for (const Shard& shard : shards) {
    const TableColumn& column = shard.columns[at];
    if (column.type != first.type && !is_converted(request, at)) {
      throw Error(Code::bad_input, shard.url.name(),
                  fmt::format("the column {} is a {} here, and a {} in {}", first.name,
                              name_of(column.type), name_of(first.type), shards[0].url.name()),
                  "list the columns with -r columns, and give this one a type that holds both");
    }
    // What a view says of its NULLs is not always true.
    field.nullable = field.nullable || column.nullable || !shard.is_table ||
                     (column.type.zero_dates && !request.keeps_zero_dates);
  }
  const bool is_moment = field.type.kind == Kind::date || field.type.kind == Kind::timestamp;
  field.type.zero_dates = is_moment && first.type.zero_dates && request.keeps_zero_dates;
  return field;
}

// Shards may repeat each other's keys.
std::vector<std::size_t> find_key(const std::vector<Shard>& shards, const Schema& schema,
                                  const Request& request) {
  const std::optional<Key>& key = shards[0].primary_key;
  if (shards.size() > 1 || !key || !key->is_complete) return {};
  std::vector<std::size_t> positions;
  for (const Key::Part& part : key->parts) {
    const std::optional<std::size_t> at = find_field(schema, part.column.name);
    if (!at || schema[*at].nullable || is_converted(request, *at)) return {};
    positions.push_back(*at);
  }
  return positions;
}

std::string declared_in(const Shard& shard, std::size_t at) {
  const TableColumn& column = shard.columns[at];
  // The catalog shows ? for a character of four bytes.
  const auto may_be_lost = [](const std::string& label) {
    return label.find('?') != std::string::npos;
  };
  if (std::ranges::any_of(column.labels, may_be_lost) && column.charset() != "utf8mb3") return {};
  Declared declared{shard.kind, column.declared, column.collation};
  if (column.type.kind == Kind::json) declared = {shard.kind, "json"};
  const Key key = shard.primary_key.value_or(Key());
  for (const Key::Part& part : key.parts) {
    if (part.column.name != column.name) continue;
    if (!part.prefix.empty()) declared.in_key = fmt::format("({})", part.prefix);
    if (part.descending) declared.in_key += " DESC";
  }
  return declared.text();
}

}  // namespace

Schema unite(std::vector<Shard>& shards, const Request& request) {
  for (std::size_t at = 1; at < shards.size(); ++at) align(shards[at], shards[0]);
  Schema schema;
  for (std::size_t at = 0; at < shards[0].columns.size(); ++at) {
    schema.push_back(field_of(shards, at, request));
  }
  return schema;
}

Declaration declare(const std::vector<Shard>& shards, const Schema& schema,
                    const Request& request) {
  if (!request.query.empty()) return {};
  Declaration declaration{.connector = std::string(kDeclaringConnector),
                          .key = find_key(shards, schema, request)};
  for (std::size_t at = 0; at < schema.size(); ++at) {
    const std::string first = declared_in(shards[0], at);
    const auto agrees = [&](const Shard& shard) { return declared_in(shard, at) == first; };
    const bool is_kept = std::ranges::all_of(shards, agrees) && !is_converted(request, at);
    declaration.columns.push_back(is_kept ? first : "");
  }
  return declaration;
}

}  // namespace dray::mysql::source
