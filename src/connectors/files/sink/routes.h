#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dray/column.h"

namespace dray::files {

inline constexpr std::size_t kMaxRoutedFiles = 100'000;
inline constexpr std::size_t kLongestName = 255;

// The distinct rows of some text columns, numbered in the order in which they first appear. A NULL
// counts as empty.
struct Routes {
  explicit Routes(std::span<const Column> columns);

  // The rows of each route.
  std::vector<RowList> rows() const;

  RowList first_rows;
  std::vector<std::uint32_t> route_of_row;

 private:
  explicit Routes(const Column& column);
  void divide(const Routes& finer);
};

// Why a routed file cannot have this name; follows the quoted name.
std::optional<std::string> fault_in_file_name(std::string_view name);

}  // namespace dray::files
