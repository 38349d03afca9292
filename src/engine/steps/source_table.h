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
  // Columns that are `as_text` are not given their guessed type. One past the last column is the
  // row's place.
  SourceTable(const TypedSource& source, std::vector<bool> as_text, std::vector<bool> computed,
              const Budget& budget, bool is_input)
      : source_(source),
        as_text_(std::move(as_text)),
        computed_(std::move(computed)),
        budget_(budget),
        is_input_(is_input) {}

  void count_into(Tally& tally) { tally_ = &tally; }
  sql::Table::Scan scan(const std::vector<std::size_t>& requested);

 private:
  Column column_of(std::size_t column, const Column& values) const;
  void count(Parcel& parcel, std::uint64_t rows_of_pass);

  const TypedSource& source_;
  std::vector<bool> as_text_;
  std::vector<bool> computed_;  // The query may do more with the column than pass it on.
  const Budget& budget_;
  bool is_input_;
  Tally* tally_ = nullptr;
  std::mutex mutex_;
  std::uint64_t rows_ = 0;
  Place unseen_ = 0;  // No reject from here on has been counted.
};

}  // namespace dray
