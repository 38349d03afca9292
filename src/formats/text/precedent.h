#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dray/type.h"

namespace dray::text {

// What a source's first file settles for the others: the state of its decoder.
struct Precedent {
  std::string delimiter;
  std::size_t columns = 0;
  std::uint64_t header_line = 0;   // 0 without a header.
  std::vector<std::string> names;  // As the header has them.
  Schema blobs;  // The columns that the target makes binary, for tasks, which do not see it.

  std::string save() const;
  // None for the empty state of a file without columns.
  static std::optional<Precedent> load(std::string_view state);
};

}  // namespace dray::text
