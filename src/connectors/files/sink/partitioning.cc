#include "connectors/files/sink/partitioning.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "connectors/files/options.h"
#include "connectors/files/paths.h"
#include "connectors/files/sink/routes.h"
#include "connectors/files/source/partitions.h"
#include "dray/error.h"
#include "dray/text.h"
#include "dray/values.h"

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

// The same for all spellings of one date or number.
std::string meaning_of(std::string_view text, const Spelling& spelling) {
  for (const Type& type :
       {Type::temporal(Kind::timestamp, 6), Type{.kind = Kind::date}, Type::decimal(38, 12)}) {
    for (const Spelling& tried : {spelling, Spelling{}}) {
      ColumnBuilder written({.kind = Kind::untyped, .spelling = tried});
      written.append_bytes(text);
      std::vector<Fault> faults;
      const Column value = convert(written.finish(), type, faults);
      if (faults.empty() && !value.is_null(0)) return text_of(value, 0);
    }
  }
  return std::string(text);
}

// The partitions that one folder has.
class OldPartitions {
 public:
  OldPartitions(FileSystem& system, const std::string& folder, Spelling spelling)
      : spelling_(std::move(spelling)) {
    for (const FileInfo& entry : system.list(folder)) {
      if (entry.kind == FileInfo::Kind::folder) names_.insert(entry.name);
    }
  }

  bool has(const std::string& name) const { return names_.contains(name); }

  // Empty if none means the same.
  std::string twin_of(const std::string& name) {
    if (by_meaning_.empty()) {
      for (const std::string& old : names_) by_meaning_.emplace(key_of(old), old);
    }
    const auto twin = by_meaning_.find(key_of(name));
    return twin != by_meaning_.end() ? twin->second : "";
  }

 private:
  std::string key_of(const std::string& name) const {
    const std::size_t value = name.find('=') + 1;
    return lower(name.substr(0, value)) +
           meaning_of(percent_decoded(name.substr(value)), spelling_);
  }

  Spelling spelling_;
  std::set<std::string> names_;
  std::map<std::string, std::string> by_meaning_;
};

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

void Partitioning::pin(const std::vector<Partition>& partitions, const Schema& input) {
  pinned_.clear();
  pinned_values_.clear();
  for (const Partition& partition : partitions) {
    const std::optional<std::size_t> at = find_field(input, partition.name);
    const auto is_it = [&](const std::string& name) { return same_name(name, partition.name); };
    const bool is_last_column = pinned_.size() + names_.size() + 1 >= input.size();
    if (!at || is_last_column || std::ranges::any_of(names_, is_it)) continue;
    pinned_.push_back(input[*at]);
    pinned_values_.push_back(partition.value);
  }
}

SinkInput Partitioning::split(const SinkInput& input) {
  keys_.clear();
  stored_.clear();
  spellings_.assign(names_.size(), {});
  if ((names_.empty() && pinned_.empty()) || input.schema.empty()) return input;
  const auto add_key = [&](const std::string& name) {
    const std::size_t at = position_of(name, input.schema);
    keys_.push_back({at, {input.schema[at].name, {.kind = Kind::string}}});
    return at;
  };
  for (const Field& field : pinned_) add_key(field.name);
  for (std::size_t key = 0; key < names_.size(); ++key) {
    spellings_[key] = input.schema[add_key(names_[key])].type.spelling;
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

void Partitioning::check_pinned(const Batch& batch, std::vector<Fault>& faults) const {
  std::size_t at = batch.columns.size() - names_.size() - pinned_.size();
  for (std::size_t pin = 0; pin < pinned_.size(); ++pin, ++at) {
    const Column& column = batch.columns[at];
    const Type& type = pinned_[pin].type;
    const std::optional<std::string>& wanted = pinned_values_[pin];
    std::optional<std::string_view> fitting = wanted;  // The latest spelling that did.
    const auto fits = [&](std::size_t row) {
      if (column.is_null(row) || !wanted) return column.is_null(row) && !wanted;
      const std::string_view text = column.text(row);
      if (text == fitting || text == *wanted) return true;
      if (type.kind == Kind::string ||
          meaning_of(text, type.spelling) != meaning_of(*wanted, type.spelling)) {
        return false;
      }
      fitting = text;
      return true;
    };
    for (std::size_t row = 0; row < column.rows; ++row) {
      if (fits(row)) continue;
      faults.push_back({row, at,
                        fmt::format("is not {}, which the target's path names",
                                    wanted ? dray::quoted(*wanted) : "NULL"),
                        "pick the rows with --where, or name the table and give -w partition_by"});
    }
  }
}

void Partitioning::check_spellings(const Target& target,
                                   const std::set<std::string>& folders) const {
  std::map<std::string, OldPartitions> listed;
  for (const std::string& folder : folders) {
    std::string outer;
    std::size_t depth = 0;
    for (const std::string& name : segments_of(folder)) {
      OldPartitions& old =
          listed.try_emplace(outer, target.system, join(target.path, outer), spellings_[depth++])
              .first->second;
      if (old.has(name)) {
        outer += name + '/';
        continue;
      }
      const std::string twin = old.twin_of(name);
      if (twin.empty() || folders.contains(outer + twin + '/')) break;
      throw Error(Code::conflict, target.name,
                  fmt::format("the new partition {0}{1} would not replace {0}{2}, which spells "
                              "the same value otherwise",
                              outer, name, twin),
                  "spell the values as the folders do with --select, or name that partition as "
                  "the target");
    }
  }
}

void Partitioning::check(const Batch& batch, std::vector<Fault>& faults) const {
  check_pinned(batch, faults);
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
  packer.schema(pinned_);
  for (const auto& value : pinned_values_) packer.text(value.value_or(std::string(kHiveNull)));
}

void Partitioning::restore(Unpacker& fields) {
  for (std::string& name : names_) name = fields.text();
  pinned_ = fields.schema();
  pinned_values_.resize(pinned_.size());
  for (auto& value : pinned_values_) {
    value = fields.text();
    if (value == kHiveNull) value.reset();
  }
}

}  // namespace dray::files
