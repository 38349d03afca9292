#include "connectors/files/read_back.h"

#include <algorithm>

#include "connectors/files/options.h"
#include "connectors/files/sink/encoding.h"
#include "connectors/files/sink/model_part.h"
#include "connectors/files/sink/target.h"
#include "connectors/files/source/file_source.h"
#include "dray/error.h"
#include "dray/values.h"

namespace dray::files {
namespace {

bool declares(const OptionList& options, std::string_view name) {
  return std::ranges::count(options, name, &Option::name) > 0;
}

bool takes_any_bytes(const Type& type) {
  return type.kind == Kind::binary || type.kind == Kind::line;
}

// The option `columns` for reading these as they were written: `type_of` names a type or none.
template <class TypeOf>
std::string declaration_of(const Schema& schema, TypeOf type_of) {
  std::string columns;
  for (const Field& field : schema) {
    columns += columns.empty() ? "\"" : ", \"";
    for (const char letter : field.name) columns.append(letter == '"' ? 2 : 1, letter);
    columns.append("\" ").append(type_of(field.type));
  }
  return columns;
}

// With an explicit `null`, a value that is written as that text reads back as NULL.
Column with_nulls_for(const Column& column, const std::string& null, const Spelling& spelling) {
  if (!column.type.is_bytes()) {
    ColumnBuilder probe(Type{.kind = Kind::untyped});
    probe.append_bytes(null);
    std::vector<Fault> faults;
    convert(probe.finish(), column.type, faults);
    if (!faults.empty()) return column;
  }
  const Column text = to_text(column, spelling);
  const auto is_null = [&](std::size_t row) {
    return text.text(row) == null && !column.is_null(row);
  };
  std::size_t row = 0;
  while (row < column.rows && !is_null(row)) ++row;
  if (row == column.rows) return column;
  ColumnBuilder stored(column.type);
  for (row = 0; row < column.rows; ++row) {
    is_null(row) ? stored.append_null() : stored.append_from(column, row);
  }
  return stored.finish();
}

// Plans as the sink does, and tells the source all that it would otherwise guess.
class FilesReadBack final : public ReadBack {
 public:
  FilesReadBack(const Address& address, const Endpoint& endpoint, const Settings& settings)
      : ReadBack(endpoint, settings),
        place_(address),
        encoding_(endpoint.options, settings,
                  place_.is_folder ? "" : std::string(last_name_of(place_.name))) {}

  std::string name() const override { return place_.path; }

  SinkNeeds needs(const std::string& source_format) override {
    model_ = ModelPart::find(place_, target().options, settings());
    if (model_ && encoding_.is_routed() && !model_->has_types()) model_.reset();
    visit_files({&place_.system, place_.name}, [&](const SourceFile& file) {
      if (model_) encoding_.follow(naming_of(file.name).format, naming_of(file.name).codec);
      return false;
    });
    const SinkNeeds written = encoding_.needs(source_format);
    return {.types = written.types && !has_types(), .cheap_to_redo = true};
  }

  ReadBackPlan plan(const SinkInput& input) override {
    // Appended text has its columns in the order of the folder's.
    const bool follows =
        model_ && !has_types() && mode_of(target().options, Mode::create) == Mode::append;
    SinkPlan written = follows ? model_->plan(encoding_, input) : encoding_.plan(input);
    const Format& format = encoding_.format();
    ReadBackPlan plan{.columns = std::move(written.columns),
                      .by_position = input.positional || format.fixed_names ||
                                     !declares(format.read_options, "columns")};
    for (auto& [from, field] : plan.columns) {
      field.nullable = true;
      if (has_types()) field.type = {.kind = Kind::untyped};
    }
    if (!written.computed.empty()) plan.placement = written.computed.front();
    visit_files({&place_.system, place_.name}, [&](const SourceFile& file) {
      const std::string name(last_name_of(file.name));
      plan.parts.push_back(plan.placement ? part(file.name, name) : part(place_.name, name));
      return plan.placement.has_value();
    });
    return plan;
  }

  void check(const Batch& batch, std::vector<Fault>& faults) const override {
    if (!has_types()) encoding_.check(batch, faults);
  }

  void store(Batch& batch) const override {
    const std::optional<std::string> null = given("null");
    for (std::size_t at = 0; null && at < encoding_.schema().size(); ++at) {
      batch.columns[at] =
          with_nulls_for(batch.columns[at], *null, {.time_zone = given("time_zone").value_or("")});
    }
  }

 private:
  bool has_types() const { return !encoding_.format().magic.empty(); }

  std::optional<std::string> given(std::string_view name) const {
    const Options::Values& values = target().options.values();
    const auto found = values.find(name);
    return found == values.end() ? std::nullopt : std::optional(found->second);
  }

  ReadBackPlan::Part part(const std::string& path, const std::string& file_name) const {
    SourceContext context{.settings = settings()};
    for (const Field& field : encoding_.schema()) {
      if (takes_any_bytes(field.type))
        context.target_columns.push_back({field.name, {Kind::binary}});
    }
    Options options = read_options();
    const Codec* codec = encoding_.codec_for(file_name);
    if (codec != nullptr && target().options.has(kWriteCompression) &&
        !encoding_.format().own_compression) {
      options.set(std::string(kReadCompression.name), codec->name);
    }
    return {[address = Address{&place_.system, path}, options, context] {
              return open_file_source(address, options, context);
            },
            file_name};
  }

  Options read_options() const {
    const Format& format = encoding_.format();
    Options options(Options::Values{{std::string(kReadFormat.name), format.name}});
    const auto set = [&](const std::string& name, const std::string& value) {
      if (declares(format.read_options, name)) options.set(name, value);
    };
    const bool is_table = format.name == "csv" || format.name == "tsv";
    if (format.name == "csv") set("delimiter", ",");
    set("header", is_table && !place_.is_folder ? "true" : "false");
    set("skip", "0");
    set("trim", "false");
    for (const auto& [name, value] : target().options.values()) set(name, value);

    const Schema& schema = encoding_.schema();
    if (has_types() || schema.empty() || options.flag({.name = "header"})) return options;
    // Records that name their fields are read as text too, and then take the job's types.
    set("columns", declaration_of(schema, [&](const Type& type) {
          if (!format.typed) return takes_any_bytes(type) ? "blob" : "";
          return type.kind == Kind::json || type.is_nested() ? "json" : "varchar";
        }));
    return options;
  }

  Target place_;
  Encoding encoding_;
  std::optional<ModelPart> model_;
};

}  // namespace

std::unique_ptr<ReadBack> open_read_back(const Address& address, const Endpoint& target,
                                         const Settings& settings) {
  const std::optional<FileInfo> found = address.system->info(address.path);
  if (!found) throw Error(Code::io, address.path, "the target does not exist");
  if (found->kind == FileInfo::Kind::stream) {
    throw Error(Code::usage, address.path, "a stream cannot be read back",
                "name the file that it went into");
  }
  return std::make_unique<FilesReadBack>(address, target, settings);
}

}  // namespace dray::files
