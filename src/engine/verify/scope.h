#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <unordered_set>
#include <vector>

#include "dray/batch.h"
#include "dray/partition_filter.h"

namespace dray::verifying {

// The partitions that the job replaces: see ReadBackPlan::scope. Thread-safe, once all of the job's
// rows have been added.
class Scope final : public PartitionFilter {
 public:
  // `columns` are positions in `schema`, which is that of the batches.
  Scope(const Schema& schema, std::vector<std::size_t> columns);

  void add(const Batch& job_rows);  // Thread-safe.
  RowList rows_within(const Batch& target_rows) const;

  std::optional<std::vector<bool>> keeps(const std::vector<std::string>& names,
                                         const std::vector<Column>& columns) override;
  bool holds_with(const Schema& stored) override;

 private:
  std::vector<std::uint64_t> hashes_of(const Batch& batch) const;

  std::vector<std::size_t> columns_;
  Schema fields_;
  std::uint64_t seed_;
  std::mutex mutex_;
  std::unordered_set<std::uint64_t> partitions_;
};

}  // namespace dray::verifying
