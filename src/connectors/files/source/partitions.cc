#include "connectors/files/source/partitions.h"

#include <fmt/format.h>

#include <algorithm>

#include "connectors/files/paths.h"
#include "dray/error.h"
#include "dray/values.h"

namespace dray::files {
namespace {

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

std::string hive_escaped(std::string_view text) {
  constexpr std::string_view kSpecial = "\"#%'*/:=?\\{[]^\x7F";
  std::string escaped;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < ' ' || kSpecial.find(letter) != std::string_view::npos) {
      escaped += fmt::format("%{:02X}", byte);
    } else {
      escaped += letter;
    }
  }
  return escaped;
}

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

std::vector<std::string> names_of(const std::vector<Partition>& partitions) {
  std::vector<std::string> names;
  names.reserve(partitions.size());
  for (const Partition& partition : partitions) names.push_back(partition.name);
  return names;
}

Column repeat(const Partition& partition, const Type& type, std::size_t rows) {
  ColumnBuilder column(partition.value ? Type{.kind = Kind::untyped} : type);
  for (std::size_t row = 0; row < rows; ++row) append_value(partition, column);
  return column.finish();
}

void append_value(const Partition& partition, ColumnBuilder& column) {
  if (partition.value) {
    column.append_bytes(*partition.value);
  } else {
    column.append_null();
  }
}

}  // namespace dray::files
