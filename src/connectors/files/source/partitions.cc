#include "connectors/files/source/partitions.h"

#include <algorithm>

#include "connectors/files/paths.h"
#include "dray/error.h"
#include "dray/values.h"

namespace dray::files {
namespace {

constexpr std::string_view kHiveNull = "__HIVE_DEFAULT_PARTITION__";

// The folders that lead to the file, without those that `..` leaves again.
std::vector<std::string> folders_of(const std::string& path) {
  std::vector<std::string> folders;
  for (std::string& segment : segments_of(path)) {
    if (segment == "..") {
      if (!folders.empty()) folders.pop_back();
    } else if (segment != ".") {
      folders.push_back(std::move(segment));
    }
  }
  if (!folders.empty()) folders.pop_back();
  return folders;
}

}  // namespace

std::vector<Partition> partitions_of(const std::string& path) {
  std::vector<Partition> partitions;
  if (path.find('=') == std::string::npos) return partitions;
  for (const std::string& folder : folders_of(path)) {
    const std::size_t equals = folder.find('=');
    if (equals == std::string::npos || equals == 0) continue;
    if (!is_utf8(percent_decoded(folder))) {
      throw Error(Code::bad_input, path,
                  "the folder " + dray::quoted(folder) + " gives a column, but is not UTF-8",
                  "rename the folder");
    }
    Partition found{.name = percent_decoded(folder.substr(0, equals))};
    const std::string value = folder.substr(equals + 1);
    if (value != kHiveNull) found.value = percent_decoded(value);
    std::erase_if(partitions,
                  [&](const Partition& outer) { return same_name(outer.name, found.name); });
    partitions.push_back(std::move(found));
  }
  return partitions;
}

Column repeat(const Partition& partition, std::size_t rows) {
  ColumnBuilder column(Type{.kind = Kind::untyped});
  for (std::size_t row = 0; row < rows; ++row) {
    if (partition.value) {
      column.append_bytes(*partition.value);
    } else {
      column.append_null();
    }
  }
  return column.finish();
}

}  // namespace dray::files
