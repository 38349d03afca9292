#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "dray/column.h"

namespace dray::files {

// A `name=value` folder in a file's path.
struct Partition {
  std::string name;
  std::optional<std::string> value;
};

// From the outermost folder in. Of two with one name, the inner gives the value.
std::vector<Partition> partitions_of(const std::string& path);

Column repeat(const Partition& partition, std::size_t rows);

}  // namespace dray::files
