#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dray/column.h"

namespace dray {

// Tells a source, while it is being opened, which of its parts hold no row that the job wants.
// The parts that it reads must still give all their rows.
class PartitionFilter {
 public:
  virtual ~PartitionFilter() = default;

  // `columns` hold untyped text, with a row for each part: the values that all its rows have.
  // Returns whether each part must be read; or nothing if there is no telling after all, and
  // earlier answers are void too.
  virtual std::optional<std::vector<bool>> keeps(const std::vector<std::string>& names,
                                                 const std::vector<Column>& columns) = 0;
  // Whether the answers hold for a source whose parts themselves store these columns.
  virtual bool holds_with(const Schema& stored) = 0;
};

}  // namespace dray
