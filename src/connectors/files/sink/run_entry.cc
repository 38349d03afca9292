#include "connectors/files/sink/run_entry.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "dray/error.h"

namespace dray::files {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kVersion = 1;
constexpr std::array<std::string_view, 7> kSteps = {"staging",   "prepared", "clearing", "moving",
                                                    "published", "finished", "aborted"};
constexpr std::array kModes = {Mode::create, Mode::append, Mode::upsert, Mode::overwrite};

RunEntry entry_of(const Json& line, const std::string& path) {
  const auto text = [&](const char* key) { return line.at(key).get<std::string>(); };
  const auto* step = std::ranges::find(kSteps, text("step"));
  const auto* mode =
      std::ranges::find_if(kModes, [&](Mode known) { return name_of(known) == text("mode"); });
  // These two become parts of paths.
  const bool is_plain =
      (text("instance") + text("staged")).find_first_of("/.") == std::string::npos;
  if (step == kSteps.end() || mode == kModes.end() || !is_plain) refuse_damaged_record(path);
  return {.run = {.instance = text("instance"),
                  .run_id = text("run_id"),
                  .job = text("job"),
                  .inputs = line.value("inputs", std::vector<std::string>()),
                  .mode = *mode,
                  .started = line.at("started").get<std::int64_t>(),
                  .rows = line.at("rows").get<std::uint64_t>(),
                  .replaced = line.at("replaced").get<bool>()},
          .step = static_cast<RunEntry::Step>(step - kSteps.begin()),
          .staged = text("staged"),
          .witness = text("witness"),
          .displaces = line.at("displaces").get<bool>(),
          .folders_made = line.at("folders_made").get<std::size_t>(),
          .partition_depth = line.at("partition_depth").get<std::size_t>()};
}

void apply(const Json& line, const std::string& path, std::vector<RunEntry>& entries) {
  if (line.at("version").get<int>() > kVersion) {
    throw Error(Code::conflict, path, "a newer dray wrote this record of an earlier run",
                "use that version for this target");
  }
  RunEntry entry = entry_of(line, path);
  const auto known = std::ranges::find_if(
      entries, [&](const RunEntry& other) { return other.run.instance == entry.run.instance; });
  if (known != entries.end() && !line.contains("inputs")) {
    entry.run.inputs = std::move(known->run.inputs);
    *known = std::move(entry);
    return;
  }
  if (known != entries.end()) entries.erase(known);
  entries.push_back(std::move(entry));
}

}  // namespace

void refuse_damaged_record(const std::string& path) {
  throw Error(Code::conflict, path, "this record of an earlier run is damaged",
              "see whether that run's rows are in the target, then remove the file");
}

std::string line_of(const RunEntry& entry, bool with_inputs) {
  const RunRecord& run = entry.run;
  Json line;
  line["version"] = kVersion;
  line["instance"] = run.instance;
  line["step"] = kSteps.at(static_cast<std::size_t>(entry.step));
  line["run_id"] = run.run_id;
  line["job"] = run.job;
  line["mode"] = name_of(run.mode);
  line["started"] = run.started;
  line["rows"] = run.rows;
  line["replaced"] = run.replaced;
  line["staged"] = entry.staged;
  line["witness"] = entry.witness;
  line["displaces"] = entry.displaces;
  line["folders_made"] = entry.folders_made;
  line["partition_depth"] = entry.partition_depth;
  if (with_inputs) line["inputs"] = run.inputs;
  return line.dump() + '\n';
}

std::vector<RunEntry> parse_entries(std::string_view lines, const std::string& path) {
  std::vector<RunEntry> entries;
  while (!lines.empty()) {
    const std::string_view text = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(text.size() + 1, lines.size()));
    const Json line = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    try {
      if (line.is_object()) apply(line, path, entries);
    } catch (const Json::exception&) {
      refuse_damaged_record(path);
    }
  }
  return entries;
}

}  // namespace dray::files
