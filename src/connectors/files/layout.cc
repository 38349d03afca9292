#include "connectors/files/layout.h"

#include <nlohmann/json.hpp>

#include "connectors/files/part_names.h"
#include "connectors/files/paths.h"
#include "dray/error.h"

namespace dray::files {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kVersion = 1;

}  // namespace

std::string Layout::path_in(const std::string& folder) {
  return join(join(folder, kRecordFolder), "layout");
}

std::optional<Layout> Layout::read(FileSystem& system, const std::string& folder) {
  const std::string path = path_in(folder);
  if (!system.info(path)) return std::nullopt;
  return parse(read_file(system, path), path);
}

Layout Layout::parse(std::string_view text, const std::string& path) {
  try {
    const Json record = Json::parse(text);
    if (record.at("version").get<int>() > kVersion) {
      throw Error(Code::conflict, path, "a newer dray wrote this record of the folder's layout",
                  "use that version for this folder");
    }
    return {.format = record.at("format").get<std::string>(),
            .columns = record.at("columns").get<std::vector<std::string>>(),
            .dialect = record.at("dialect").get<Options::Values>(),
            .routed = record.at("routed").get<bool>()};
  } catch (const Json::exception&) {
    throw Error(Code::conflict, path, "this record of the folder's layout is damaged",
                "remove it, and read the folder with -r header=false");
  }
}

std::string Layout::text() const {
  const Json record = {{"version", kVersion},
                       {"format", format},
                       {"columns", columns},
                       {"dialect", dialect},
                       {"routed", routed}};
  return record.dump() + '\n';
}

bool Layout::covers(std::string_view file_name) const {
  if (format.empty() || routed) return !format.empty();
  if (!part_number(file_name)) return false;
  constexpr std::size_t kInstanceSize = 17;  // With its dash. Spark's are longer.
  const std::string_view suffix = part_suffix(file_name);
  const std::string_view instance = suffix.substr(0, suffix.find('.'));
  return instance.empty() || instance.size() == kInstanceSize;
}

std::string read_file(FileSystem& system, const std::string& path) {
  try {
    const std::shared_ptr<const RandomAccessFile> file = system.open(path);
    std::string bytes(file->size(), '\0');
    file->read_at(0, bytes.data(), bytes.size());
    return bytes;
  } catch (const Error&) {
    if (system.info(path)) throw;
    return {};
  }
}

}  // namespace dray::files
