#include "connectors/files/source/partition_types.h"

#include <algorithm>
#include <utility>

#include "connectors/files/source/partitions.h"
#include "dray/error.h"

namespace dray::files {
namespace {

// Each format declares its own option of this name.
constexpr Option kColumns{.name = "columns"};

// Null if the file cannot be read so, which reading it as declared will show too, or mend.
std::shared_ptr<const OpenFile> open_undeclared(const SourceFile& file, FileOpener opener) {
  opener.options = without_partitions(opener.options, declared_in(opener.options));
  opener.state.reset();
  try {
    return opener.open(file);
  } catch (const Error& error) {
    if (error.code() == Code::interrupted || error.transient()) throw;
    return nullptr;
  }
}

}  // namespace

Schema declared_in(const Options& options) { return parse_columns(options.text(kColumns)); }

Schema declared_partitions(const SourceFile& file, FileOpener opener) {
  if (file.is_stream() || !opener.options.has(kColumns)) return {};
  const Schema declared = declared_in(opener.options);
  Schema named;
  for (const Partition& partition : partitions_of(file.name)) {
    if (const auto at = find_field(declared, partition.name)) named.push_back(declared[*at]);
  }
  if (named.empty()) return {};
  const bool renames = opener.options.values().contains("header");
  const std::shared_ptr<const OpenFile> opened = open_undeclared(file, std::move(opener));
  if (!opened || !opened->has_columns()) return {};

  // Where entries go by position, only their number tells whether the file has a field for each.
  const Schema& held = opened->decoder->schema();
  const bool by_position = renames || opened->decoder->positional() || opened->format->fixed_names;
  const bool has_each = held.size() == declared.size() ||
                        (held.size() > declared.size() && named.size() < declared.size());
  if (by_position && has_each) return {};
  std::erase_if(named,
                [&](const Field& field) { return find_field(held, field.name).has_value(); });
  return named;
}

Options without_partitions(const Options& options, const Schema& partitions) {
  if (partitions.empty()) return options;
  std::string rest;
  for (const Field& field : declared_in(options)) {
    if (find_field(partitions, field.name)) continue;
    rest += rest.empty() ? "\"" : ", \"";
    for (const char letter : field.name) rest.append(letter == '"' ? 2 : 1, letter);
    rest.append("\" ").append(field.type.kind == Kind::untyped ? "" : name_of(field.type));
  }
  Options::Values values = options.values();
  values.erase(std::string(kColumns.name));
  if (!rest.empty()) values.emplace(kColumns.name, rest);
  return Options(std::move(values));
}

UndeclaredFilter::UndeclaredFilter(PartitionFilter* filter, const Options& options)
    : filter_(filter), typed_(declared_in(options)) {
  std::erase_if(typed_, [](const Field& field) { return field.type.kind == Kind::untyped; });
}

std::optional<std::vector<bool>> UndeclaredFilter::keeps(const std::vector<std::string>& names,
                                                         const std::vector<Column>& columns) {
  std::vector<std::string> other_names;
  std::vector<Column> others;
  for (std::size_t at = 0; at < names.size(); ++at) {
    if (find_field(typed_, names[at])) continue;
    other_names.push_back(names[at]);
    others.push_back(columns[at]);
  }
  if (others.empty()) return std::vector<bool>(columns.front().rows, true);
  return filter_->keeps(other_names, others);
}

}  // namespace dray::files
