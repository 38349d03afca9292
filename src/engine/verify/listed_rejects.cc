#include "engine/verify/listed_rejects.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/values/json_reader.h"
#include "dray/error.h"
#include "dray/file_system.h"
#include "dray/values.h"

namespace dray::verifying {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{256} << 10;

// A row of a file goes by the file's own name, so that verify may run in another folder.
std::size_t hash_of(std::string_view source, std::string_view line, std::string_view record) {
  source.remove_prefix(source.rfind('/') + 1);
  return std::hash<std::string>()(fmt::format("{}\n{}\n{}", source, line, record));
}

}  // namespace

ListedRejects::ListedRejects(const std::string& path, const std::string& target, std::size_t most) {
  FileSystem& files = local_file_system();
  const std::optional<FileInfo> found = files.info(path);
  if (!found || found->kind != FileInfo::Kind::file) return;
  const std::shared_ptr<const RandomAccessFile> file = files.open(path);
  Bytes line;
  Bytes block(kBlockBytes);
  for (std::uint64_t at = 0; at < file->size() && rows_.size() < most; at += kBlockBytes) {
    throw_if_stopped();
    block.resize(std::min<std::uint64_t>(kBlockBytes, file->size() - at));
    file->read_at(at, block.data(), block.size());
    std::string_view rest = block.view();
    for (std::size_t end = 0; (end = rest.find('\n')) != rest.npos; rest.remove_prefix(end + 1)) {
      line.append(rest.substr(0, end));
      add(line.view(), target);
      line.clear();
    }
    line.append(rest);
  }
  std::ranges::sort(rows_);
}

void ListedRejects::add(std::string_view line, const std::string& target) {
  constexpr std::size_t kMostFields = 16;
  values::JsonReader reader(kMostFields);
  if (line.empty() || reader.read(line) != values::JsonError::none) return;
  const auto field = [&](std::string_view key, std::string_view otherwise) {
    const auto found = std::ranges::find(reader.parts(), key, &values::JsonValue::key);
    const bool given = found != reader.parts().end() && found->kind != values::JsonKind::null;
    return given ? found->text : otherwise;
  };
  if (field("target", target) != target) return;
  rows_.push_back(
      hash_of(field("source", ""), field("line", ""), field("record", field("record_base64", ""))));
}

bool ListedRejects::lists(const Location& location) const {
  std::string record = location.record.value_or("");
  if (!is_utf8(record)) record = to_base64(record);
  return std::ranges::binary_search(
      rows_, hash_of(location.source, std::to_string(location.line), record));
}

}  // namespace dray::verifying
