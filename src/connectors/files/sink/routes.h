#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dray/column.h"

namespace dray::files {

inline constexpr std::size_t kMaxRoutedFiles = 100'000;

// A column's distinct names, in the order in which they first appear. A NULL counts as empty.
struct Routes {
  explicit Routes(const Column& column);

  // The rows of each name.
  std::vector<RowList> rows() const;

  std::vector<std::string_view> names;
  std::vector<std::uint32_t> name_of_row;
};

// Why a routed file cannot have this name; follows the quoted name.
std::optional<std::string> fault_in_file_name(std::string_view name);

}  // namespace dray::files
