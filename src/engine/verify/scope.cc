#include "engine/verify/scope.h"

#include <algorithm>

#include "dray/values.h"
#include "engine/verify/row_hash.h"

namespace dray::verifying {

Scope::Scope(const Schema& schema, std::vector<std::size_t> columns)
    : columns_(std::move(columns)), seed_(random_seed()) {
  for (const std::size_t column : columns_) fields_.push_back(schema[column]);
}

std::vector<std::uint64_t> Scope::hashes_of(const Batch& batch) const {
  std::vector<Column> columns;
  columns.reserve(columns_.size());
  for (const std::size_t column : columns_) columns.push_back(batch.columns[column]);
  const std::vector<UInt128> hashes = hash_rows(columns, batch.rows(), seed_);
  return {hashes.begin(), hashes.end()};
}

void Scope::add(const Batch& job_rows) {
  const std::vector<std::uint64_t> hashes = hashes_of(job_rows);
  const std::scoped_lock lock(mutex_);
  partitions_.insert(hashes.begin(), hashes.end());
}

RowList Scope::rows_within(const Batch& target_rows) const {
  const std::vector<std::uint64_t> hashes = hashes_of(target_rows);
  RowList rows;
  for (std::uint32_t row = 0; row < hashes.size(); ++row) {
    if (partitions_.contains(hashes[row])) rows.push_back(row);
  }
  return rows;
}

std::optional<std::vector<bool>> Scope::keeps(const std::vector<std::string>& names,
                                              const std::vector<Column>& columns) {
  std::vector<bool> kept(columns.at(0).rows, true);
  std::vector<Column> values;
  std::vector<Fault> faults;
  for (const Field& field : fields_) {
    const auto found = std::ranges::find_if(
        names, [&](const std::string& name) { return same_name(name, field.name); });
    if (found == names.end()) return kept;  // The folders further in will tell.
    const Column& text = columns[static_cast<std::size_t>(found - names.begin())];
    values.push_back(convert(text, field.type, faults));
  }
  const std::vector<UInt128> hashes = hash_rows(values, kept.size(), seed_);
  for (std::size_t at = 0; at < kept.size(); ++at) {
    kept[at] = partitions_.contains(static_cast<std::uint64_t>(hashes[at]));
  }
  for (const Fault& fault : faults) kept[fault.row] = false;
  return kept;
}

bool Scope::holds_with(const Schema& stored) {
  return std::ranges::none_of(
      fields_, [&](const Field& field) { return find_field(stored, field.name).has_value(); });
}

}  // namespace dray::verifying
