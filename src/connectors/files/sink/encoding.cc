#include "connectors/files/sink/encoding.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "connectors/files/options.h"
#include "connectors/files/paths.h"
#include "connectors/files/sink/routes.h"
#include "dray/error.h"
#include "dray/registry.h"

namespace dray::files {
namespace {

// Readers would take a file with such a name for what it is not.
std::optional<Fault> fault_in_extension(std::string_view name, const Options& options) {
  static constexpr auto kOtherFormats = std::to_array<std::string_view>(
      {"avro",   "bson",    "db",  "dbf",    "doc",  "docx", "dta",     "duckdb", "feather",
       "h5",     "hdf5",    "htm", "html",   "ipc",  "mdb",  "msgpack", "npy",    "ods",
       "orc",    "parq",    "pdf", "pickle", "pkl",  "pq",   "rc",      "sav",    "seq",
       "sqlite", "sqlite3", "xls", "xlsb",   "xlsm", "xlsx", "xml",     "yaml",   "yml"});
  static constexpr auto kOtherCodecs = std::to_array<std::string_view>(
      {"7z", "br", "deflate", "lz", "lz4", "lzma", "lzo", "rar", "snappy", "sz", "tar", "tbz2",
       "tgz", "txz", "xz", "z", "zip", "zlib"});
  const Naming naming = naming_of(name);
  if (naming.format != nullptr) return std::nullopt;
  const std::string& extension = naming.extension;
  if (!options.has(kWriteFormat) && std::ranges::count(kOtherFormats, extension) > 0) {
    return Fault{
        .reason = fmt::format("asks for the format .{}, which dray cannot write", extension),
        .hint = "use an extension such as .csv or .parquet, or keep the name with -w format"};
  }
  if (!options.has(kWriteCompression) && std::ranges::count(kOtherCodecs, extension) > 0) {
    return Fault{.reason = fmt::format("asks for packing as .{}, which dray cannot do", extension),
                 .hint = "use .gz, .bz2 or .zst, or keep the name with -w compression"};
  }
  return std::nullopt;
}

}  // namespace

Encoding::Encoding(Options options, Settings settings, std::string file_name)
    : given_(std::move(options)),
      options_(given_),
      settings_(std::move(settings)),
      file_name_(std::move(file_name)) {
  if (is_routed() && !file_name_.empty()) {
    throw Error(Code::usage, "option route", "the target is one file, and route fills a folder",
                "name a folder, with a / at its end");
  }
  if (options_.has(kRouteFiles) && !is_routed()) {
    throw Error(Code::usage, "option route_files", "it has no meaning without route");
  }
}

void Encoding::follow(const Format* format, const Codec* codec) {
  options_ = given_;
  if (format != nullptr && !given_.has(kWriteFormat)) {
    options_.set(std::string(kWriteFormat.name), format->name);
  }
  if (codec != nullptr && !given_.has(kWriteCompression) && !choose_format("").own_compression) {
    options_.set(std::string(kWriteCompression.name), codec->name);
  }
}

SinkNeeds Encoding::needs(const std::string& source_format) {
  format_ = &choose_format(source_format);
  check_options();
  return {.types = format_->typed && !format_->keeps_text};
}

SinkPlan Encoding::plan(const SinkInput& input) {
  std::vector<SinkPlan::Mapping> columns;
  for (const Field& field : input.schema) columns.push_back({columns.size(), field});
  return plan(std::move(columns));
}

SinkPlan Encoding::plan(std::vector<SinkPlan::Mapping> columns) {
  SinkPlan plan{.columns = std::move(columns)};
  schema_.clear();
  for (auto& [input, field] : plan.columns) {
    if (format_->stored_type) field.type = format_->stored_type(field.type);
    schema_.push_back(field);
  }
  // An input without columns has no rows, and nothing that the expression could name.
  if (is_routed() && !schema_.empty()) {
    plan.computed.push_back({options_.text(kRoute), {"route", {.kind = Kind::string}}});
  }
  checker_ = make_encoder();
  // Filling many such files at once would give each tiny row groups, whose index stays in memory.
  if (!plan.computed.empty() && piece_bytes() > 0) plan.sort_key = {schema_.size()};
  const Codec* codec = codec_for(file_name_);
  plan.method = format_->name + (codec != nullptr ? " in " + codec->name : "");
  return plan;
}

void Encoding::check(const Batch& batch, std::vector<Fault>& faults) const {
  if (!checker_) return;
  if (!is_routed()) return checker_->check(batch, faults);
  checker_->check(
      {.columns = {batch.columns.begin(), batch.columns.end() - 1}, .places = batch.places},
      faults);
  const Routes routes(batch.columns.back());
  std::vector<std::optional<Fault>> verdicts;
  verdicts.reserve(routes.names.size());
  for (const std::string_view name : routes.names) verdicts.push_back(fault_in(name));
  if (std::ranges::none_of(verdicts, &std::optional<Fault>::has_value)) return;
  for (std::size_t row = 0; row < batch.rows(); ++row) {
    if (const std::optional<Fault>& fault = verdicts[routes.name_of_row[row]]) {
      faults.push_back({row, schema_.size(), fault->reason, fault->hint});
    }
  }
}

void Encoding::save(Packer& packer) const {
  packer.text(format_->name).schema(schema_).text(options_.choice(kWriteCompression));
}

void Encoding::restore(Unpacker& fields) {
  format_ = &registry().format(fields.text());
  schema_ = fields.schema();
  if (std::string compression = fields.text(); !compression.empty()) {
    options_.set(std::string(kWriteCompression.name), std::move(compression));
  }
  checker_ = make_encoder();
}

bool Encoding::is_routed() const { return options_.has(kRoute); }

std::vector<std::string> Encoding::route_files() const { return options_.list(kRouteFiles); }

std::string Encoding::extensions() const {
  const Codec* codec = chosen_codec();
  return (format_->extensions.empty() ? "" : "." + format_->extensions.front()) +
         (codec == nullptr ? "" : "." + codec->extensions.front());
}

const Codec* Encoding::codec_for(std::string_view file_name) const {
  const Codec* named = naming_of(file_name).codec;
  return named != nullptr ? named : chosen_codec();
}

std::unique_ptr<Encoder> Encoding::make_encoder() const {
  if (schema_.empty() && format_->magic.empty()) return nullptr;
  return format_->encode(
      {.options = options_,
       .settings = settings_,
       .schema = schema_,
       .compression = format_->own_compression ? options_.choice(kWriteCompression) : "",
       .whole = !file_name_.empty()});
}

const Format& Encoding::choose_format(const std::string& source_format) const {
  if (options_.has(kWriteFormat)) return registry().format(options_.text(kWriteFormat));
  std::vector<std::string> names = route_files();
  names.push_back(file_name_);
  for (const std::string& name : names) {
    if (const Format* named = naming_of(name).format) return *named;
  }
  return registry().format(source_format.empty() ? "csv" : source_format);
}

void Encoding::check_options() const {
  OptionList declared = write_options();
  for (const OptionList* more : {&common_write_options(), &format_->write_options}) {
    declared.insert(declared.end(), more->begin(), more->end());
  }
  options_.check(declared, "a target in the format " + format_->name);
  if (const std::optional<Fault> fault = fault_in_extension(file_name_, options_)) {
    throw Error(Code::usage, file_name_, "the name " + fault->reason, fault->hint);
  }
  const Codec* codec = chosen_codec();
  if (options_.has(kWriteCompression) && !format_->own_compression &&
      codec_for(file_name_) != codec) {
    throw Error(Code::usage, "option compression",
                fmt::format("the name {} asks for {}", dray::quoted(file_name_),
                            codec_for(file_name_)->name),
                "drop the option, or change the extension");
  }
  for (const std::string& name : route_files()) {
    if (const std::optional<Fault> fault = fault_in(name)) {
      throw Error(Code::usage, "option route_files", dray::quoted(name) + " " + fault->reason,
                  fault->hint);
    }
  }
}

const Codec* Encoding::chosen_codec() const {
  const std::string name = options_.choice(kWriteCompression);
  if (name.empty() || name == "none" || format_->own_compression) return nullptr;
  return &registry().codec(name);
}

std::optional<Fault> Encoding::fault_in(std::string_view routed_name) const {
  if (const std::optional<std::string> reason = fault_in_file_name(routed_name)) {
    return Fault{.reason = *reason, .hint = "make route give a plain name, such as 'other.log'"};
  }
  if (std::optional<Fault> fault = fault_in_extension(routed_name, options_)) return fault;
  const Format* named = naming_of(routed_name).format;
  if (named == nullptr || named == format_ || options_.has(kWriteFormat)) return std::nullopt;
  return Fault{.reason = fmt::format("names the format {}, and the folder is written as {}",
                                     named->name, format_->name),
               .hint = "choose with -w format=" + named->name};
}

}  // namespace dray::files
