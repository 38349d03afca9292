#pragma once

#include <optional>
#include <vector>

#include "engine/steps/row_function.h"
#include "engine/target.h"

namespace dray {

// Turns the job's rows into those that one target's writer takes: filters them, computes the
// columns that its plan asks for, converts, and rejects what would not arrive unchanged.
class RowMapper {
 public:
  RowMapper(const Target& target, const RowShape& shape, Calculator& calculator);

  const Schema& schema() const { return schema_; }
  Parcel map(const Batch& rows) const;  // Thread-safe.

 private:
  std::vector<Column> gather(const Batch& rows) const;
  void reject(std::vector<Fault> faults, Batch& rows, std::vector<Column>& values,
              Parcel& parcel) const;

  const Target& target_;
  const RowShape& shape_;
  Schema schema_;
  std::optional<RowFunction> filter_;
  std::optional<RowFunction> computed_;
};

}  // namespace dray
