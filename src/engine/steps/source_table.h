#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "engine/sql/database.h"
#include "engine/tally.h"
#include "engine/typed_source.h"

namespace dray {

// One source as a query's table. The query may scan it several times, and its rows count once.
class SourceTable {
 public:
  SourceTable(const TypedSource& source, const Budget& budget, bool is_input)
      : source_(source), budget_(budget), is_input_(is_input) {}

  void count_into(Tally& tally) { tally_ = &tally; }
  sql::Table::Scan scan(const std::vector<std::size_t>& requested);

 private:
  void count(Parcel& parcel, std::uint64_t rows_of_pass);

  const TypedSource& source_;
  const Budget& budget_;
  bool is_input_;
  Tally* tally_ = nullptr;
  std::mutex mutex_;
  std::uint64_t rows_ = 0;
  Place unseen_ = 0;  // No reject from here on has been counted.
};

}  // namespace dray
