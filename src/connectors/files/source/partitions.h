#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dray/column.h"

namespace dray::files {

inline constexpr std::string_view kHiveNull = "__HIVE_DEFAULT_PARTITION__";

// A name or value as Hive spells it in a folder's name.
std::string hive_escaped(std::string_view text);

// A `name=value` folder in a file's path.
struct Partition {
  std::string name;
  std::optional<std::string> value;
};

// From the outermost folder in. Of two with one name, the inner gives the value.
std::vector<Partition> partitions_of(const std::string& path);

std::vector<std::string> names_of(const std::vector<Partition>& partitions);

// Its value as untyped text, or else NULLs of `type`.
Column repeat(const Partition& partition, const Type& type, std::size_t rows);
void append_value(const Partition& partition, ColumnBuilder& column);

}  // namespace dray::files
