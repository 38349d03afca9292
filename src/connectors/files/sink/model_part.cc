#include "connectors/files/sink/model_part.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "connectors/files/options.h"
#include "connectors/files/sink/kept_records.h"
#include "connectors/files/source/inputs.h"
#include "connectors/files/source/partitions.h"
#include "dray/error.h"
#include "dray/text.h"

namespace dray::files {
namespace {

const Option* find_option(const OptionList& declared, std::string_view name) {
  const auto found = std::ranges::find(declared, name, &Option::name);
  return found == declared.end() ? nullptr : *found;
}

}  // namespace

ModelPart::ModelPart(const Target& target, FileOpener opener, SourceFile file, const Format* format)
    : target_(&target), opener_(std::move(opener)), file_(std::move(file)), format_(format) {}

std::optional<ModelPart> ModelPart::find(const Target& target, const Options& options,
                                         const Settings& settings) {
  std::optional<ModelPart> model;
  const std::optional<FileInfo> folder = target.system.info(target.path);
  if (!folder || folder->kind != FileInfo::Kind::folder) return model;
  visit_files({&target.system, target.name}, [&](const SourceFile& file) {
    if (file.is_empty()) return true;
    const std::shared_ptr<const Input> input = open_input(target.system, file, {}, settings);
    if (input->head(1).empty()) return true;
    model = ModelPart(target, {&target.system, options, settings}, file,
                      evident_format(*input, naming_of(file.name)));
    return false;
  });
  return model;
}

SinkPlan ModelPart::plan(Encoding& encoding, const SinkInput& input) const {
  if (input.schema.empty()) return encoding.plan(input);  // It has no rows to add.
  check_storage(encoding);
  if (has_types()) {
    const Schema held = read_columns(*format_, false);
    return held.empty() ? encoding.plan(input) : encoding.plan(match(held, input));
  }
  // Other text has one column, or names its fields in each record.
  const bool is_table = find_option(encoding.format().write_options, "header") != nullptr;
  return is_table ? plan_text(encoding, input) : encoding.plan(input);
}

void ModelPart::check_storage(const Encoding& encoding) const {
  const Format& format = encoding.format();
  if (format_ != nullptr ? format_ != &format : format.typed) {
    refuse(fmt::format("is {}, and the new rows would be {}",
                       format_ != nullptr ? format_->name : "plain text", format.name),
           "give that format with -w format");
  }
  const auto name_of_codec = [](const Codec* codec) {
    return codec != nullptr ? codec->name : "none";
  };
  if (!format.own_compression && codec() != encoding.codec_for("")) {
    refuse(fmt::format("has the compression {}, and the new rows would have {}",
                       name_of_codec(codec()), name_of_codec(encoding.codec_for(""))),
           "drop -w compression");
  }
  if (partitions_of(file_.name).size() > partitions_of(join(target_->name, "part")).size()) {
    refuse("lies in a partition folder, and the new rows would not", "name a partition");
  }
}

// Reads the part as the new ones will be written, so that another dialect shows.
Schema ModelPart::read_columns(const Format& format, bool header) const {
  Options options;
  const auto set = [&](const std::string& name, const std::string& value) {
    if (find_option(format.read_options, name) != nullptr) options.set(name, value);
  };
  if (format.name == "csv") set("delimiter", ",");
  for (const auto& [name, value] : opener_.options.values()) set(name, value);
  set("header", header ? "true" : "false");
  options.set(std::string(kReadFormat.name), format.name);
  const FileOpener opener{opener_.system, options, opener_.settings};
  return opener.open(file_)->decoder->schema();
}

// An appended part has its run's instance in its name.
std::vector<std::string> ModelPart::recorded_names() const {
  for (RunEntry& entry : KeptRecords(*target_).read()) {
    if (last_name_of(file_.name).find(entry.run.instance) != std::string_view::npos) {
      return std::move(entry.columns);
    }
  }
  return {};
}

SinkPlan ModelPart::plan_text(Encoding& encoding, const SinkInput& input) const {
  const Format& format = encoding.format();
  const Option& header = *find_option(format.write_options, "header");
  const bool is_told = opener_.options.has(header);
  if (is_told && opener_.options.flag(header)) {
    return encoding.plan(match(read_columns(format, true), input));
  }
  Schema held = read_columns(format, false);
  if (held.empty()) return encoding.plan(input);
  const auto is_input = [&](const Field& field) {
    return find_field(input.schema, field.name).has_value();
  };
  if (!is_told && !input.positional && std::ranges::all_of(read_columns(format, true), is_input)) {
    refuse("seems to have a header, and the new part would have none",
           "say whether it has with -w header=true or -w header=false");
  }
  const std::vector<std::string> names = recorded_names();
  const bool has_names = names.size() == held.size();
  for (std::size_t at = 0; has_names && at < held.size(); ++at) held[at].name = names[at];
  if (has_names) return encoding.plan(match(held, input));
  check_count(held, input.schema);
  SinkPlan plan = encoding.plan(input);
  plan.notes.emplace_back("the folder's parts have no column names, so columns go by position");
  return plan;
}

void ModelPart::check_count(const Schema& held, const Schema& given) const {
  if (held.size() != given.size()) {
    refuse(fmt::format("has {}, and the new rows have {}", counted(held.size(), "column"),
                       given.size()),
           has_types() ? "choose the columns with --select"
                       : "choose the columns with --select, or give the parts' -w delimiter");
  }
}

std::vector<SinkPlan::Mapping> ModelPart::match(const Schema& held, const SinkInput& input) const {
  const Schema& given = input.schema;
  check_count(held, given);
  // Of unnamed text, only the columns from its folders have names that can match.
  std::vector<std::optional<std::size_t>> sources(held.size());
  std::vector<bool> taken(given.size());
  for (std::size_t at = 0; at < held.size(); ++at) {
    const bool in_place = same_name(held[at].name, given[at].name);
    const auto source = in_place ? at : find_field(given, held[at].name);
    if (source && !taken[*source]) {
      sources[at] = source;
      taken[*source] = true;
    } else if (!input.positional) {
      refuse(fmt::format("has the column {}, which the new rows lack", dray::quoted(held[at].name)),
             "rename the columns with --select");
    }
  }
  std::vector<SinkPlan::Mapping> columns;
  std::size_t next = 0;
  for (std::size_t at = 0; at < held.size(); ++at) {
    while (!sources[at] && taken[next]) ++next;
    const std::size_t source = sources[at] ? sources[at].value_or(0) : next++;
    columns.push_back({source, has_types() ? held[at] : Field{held[at].name, given[source].type}});
  }
  return columns;
}

void ModelPart::refuse(const std::string& problem, const std::string& hint) const {
  throw Error(Code::conflict, target_->name,
              fmt::format("cannot append: {} {}", file_.name, problem),
              hint + ", or write to another folder");
}

}  // namespace dray::files
