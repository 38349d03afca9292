#include "connectors/files/sink/partitioning.h"

#include <fmt/format.h>

#include <algorithm>

#include "connectors/files/options.h"
#include "connectors/files/paths.h"
#include "connectors/files/sink/routes.h"
#include "connectors/files/source/partitions.h"
#include "dray/error.h"
#include "dray/text.h"

namespace dray::files {
namespace {

[[noreturn]] void refuse(const std::string& problem, const std::string& hint = {}) {
  throw Error(Code::usage, "option partition_by", problem, hint);
}

std::size_t position_of(const std::string& name, const Schema& schema) {
  const std::optional<std::size_t> found = find_field(schema, name);
  if (!found) refuse("there is no column " + dray::quoted(name), suggest(name, names_of(schema)));
  if (const Type& type = schema[*found].type; type.is_nested()) {
    refuse(fmt::format("the column {} is a {}, which cannot name a folder", dray::quoted(name),
                       name_of(type)),
           "compute a plain value from it with --select");
  }
  return *found;
}

// `room` is what the column's name leaves of a folder's.
std::optional<Fault> fault_in_value(std::string_view value, std::size_t room) {
  constexpr std::size_t kEscapeSize = 3;
  if (value.empty()) {
    return Fault{.reason = "cannot name a partition: it would read back as NULL",
                 .hint = "make it NULL with nullif() in --select, or give it another value"};
  }
  if (value == kHiveNull) {
    return Fault{.reason = "is the name of the partition for NULL",
                 .hint = "change it in --select"};
  }
  if (value.size() * kEscapeSize > room && hive_escaped(value).size() > room) {
    return Fault{.reason = "makes a folder's name longer than 255 bytes",
                 .hint = "partition by something shorter"};
  }
  return std::nullopt;
}

}  // namespace

Partitioning::Partitioning(const Options& options) {
  if (!options.has(kPartitionBy)) return;
  for (const std::string& name : options.list(kPartitionBy)) {
    const bool is_quoted = name.size() > 2 && name.starts_with('"') && name.ends_with('"');
    const std::string key = lower(is_quoted ? name.substr(1, name.size() - 2) : name);
    if (key.empty()) refuse("a column's name is empty");
    if (std::ranges::count(names_, key) > 0) refuse("it names " + dray::quoted(name) + " twice");
    if (is_hidden(key)) {
      refuse(dray::quoted(name) + " begins with _ or ., so readers would skip its folders",
             "rename it with --select");
    }
    if (hive_escaped(key).size() + 1 + kHiveNull.size() > kLongestName) {
      refuse(dray::quoted(name) + " is too long for a folder's name", "rename it with --select");
    }
    names_.push_back(key);
  }
  if (names_.empty()) refuse("it names no column");
}

bool Partitioning::follow(const std::vector<std::string>& names) {
  if (!std::ranges::equal(names, names_, same_name)) return false;
  names_ = names;
  return true;
}

SinkInput Partitioning::split(const SinkInput& input) {
  keys_.clear();
  stored_.clear();
  if (names_.empty() || input.schema.empty()) return input;
  for (const std::string& name : names_) {
    const std::size_t at = position_of(name, input.schema);
    keys_.push_back({at, {input.schema[at].name, {.kind = Kind::string}}});
  }
  SinkInput rest = input;
  rest.schema.clear();
  for (std::size_t at = 0; at < input.schema.size(); ++at) {
    if (std::ranges::count(keys_, at, &SinkPlan::Mapping::input) > 0) continue;
    stored_.push_back(at);
    rest.schema.push_back(input.schema[at]);
  }
  if (stored_.empty()) refuse("it leaves no column for the files to hold");
  return rest;
}

void Partitioning::complete(SinkPlan& plan) const {
  if (keys_.empty()) return;
  for (SinkPlan::Mapping& column : plan.columns) column.input = stored_[column.input];
  plan.columns.insert(plan.columns.end(), keys_.begin(), keys_.end());
}

void Partitioning::check(const Batch& batch, std::vector<Fault>& faults) const {
  std::size_t at = batch.columns.size() - names_.size();
  for (const std::string& name : names_) {
    const Column& column = batch.columns[at];
    const std::size_t room = kLongestName - hive_escaped(name).size() - 1;
    for (std::size_t row = 0; row < column.rows; ++row) {
      if (column.is_null(row)) continue;
      if (const std::optional<Fault> fault = fault_in_value(column.text(row), room)) {
        faults.push_back({row, at, fault->reason, fault->hint});
      }
    }
    ++at;
  }
}

std::string Partitioning::folder_of(const Batch& batch, std::size_t row) const {
  std::string folder;
  const Column* column = &batch.columns[batch.columns.size() - names_.size()];
  for (const std::string& name : names_) {
    folder += hive_escaped(name) + '=';
    folder += column->is_null(row) ? std::string(kHiveNull) : hive_escaped(column->text(row));
    folder += '/';
    ++column;
  }
  return folder;
}

void Partitioning::save(Packer& packer) const {
  for (const std::string& name : names_) packer.text(name);
}

void Partitioning::restore(Unpacker& fields) {
  for (std::string& name : names_) name = fields.text();
}

}  // namespace dray::files
