#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/files/source/open_file.h"
#include "dray/partition_filter.h"

namespace dray::files {

// The entries of the option `columns`.
Schema declared_in(const Options& options);

// The entries of the option `columns` that name a file's partition columns, and none of its own.
Schema declared_partitions(const SourceFile& file, FileOpener opener);

// The options for the files themselves: with those entries taken out of `columns`.
Options without_partitions(const Options& options, const Schema& partitions);

// A filter guesses types. This keeps from it the columns to which `columns` gives one.
class UndeclaredFilter final : public PartitionFilter {
 public:
  UndeclaredFilter(PartitionFilter* filter, const Options& options);

  std::optional<std::vector<bool>> keeps(const std::vector<std::string>& names,
                                         const std::vector<Column>& columns) override;
  bool holds_with(const Schema& stored) override { return filter_->holds_with(stored); }

 private:
  PartitionFilter* filter_;
  Schema typed_;
};

}  // namespace dray::files
