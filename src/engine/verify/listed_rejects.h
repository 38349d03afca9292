#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "dray/batch.h"

namespace dray::verifying {

// The rows that a copy's rejects file lists for one target. It alone knows of those that the
// server refused.
class ListedRejects {
 public:
  // A missing file lists none. Of a long one, only the first `most` rows count.
  ListedRejects(const std::string& path, const std::string& target, std::size_t most);

  bool empty() const { return rows_.empty(); }
  // Whether this record is listed at this line.
  bool lists(const Location& location) const;

 private:
  void add(std::string_view line, const std::string& target);

  std::vector<std::size_t> rows_;  // Sorted hashes.
};

}  // namespace dray::verifying
