#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dray::text {

// What a source's first file settles for the others: the state of its decoder.
struct Precedent {
  std::string delimiter;
  std::size_t columns = 0;
  std::vector<std::string> header;  // Empty without one.

  std::string save() const;
  // None for the empty state of a file without columns.
  static std::optional<Precedent> load(std::string_view state);
};

}  // namespace dray::text
