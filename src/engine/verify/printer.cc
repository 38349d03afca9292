#include "engine/verify/printer.h"

#include <algorithm>
#include <numeric>

#include "dray/digest.h"
#include "engine/verify/row_hash.h"

namespace dray::verifying {
namespace {

constexpr std::uint64_t kHasKey = 1;

std::uint64_t high_of(UInt128 hash) { return static_cast<std::uint64_t>(hash >> 64); }

}  // namespace

Printer::Printer(std::vector<std::size_t> scope)
    : seed_(std::stoull(random_id(), nullptr, 16)), scope_(std::move(scope)) {}

Prints Printer::print(Matcher::Side side, const Batch& batch, const ReadBackPlan::Key* key) {
  const std::size_t rows = batch.rows();
  Prints all{RowList(rows), std::vector<Print>(rows), hash_rows(batch.columns, rows, seed_)};
  std::iota(all.rows.begin(), all.rows.end(), 0);
  for (std::size_t row = 0; row < rows; ++row) {
    const UInt128 hash = all.hashes[row];
    all.prints[row] = {high_of(hash) & ~kHasKey, static_cast<std::uint64_t>(hash)};
  }
  if (key != nullptr) group_by(*key, batch, all);
  if (!scope_.empty()) apply_scope(side, batch, all);
  return all;
}

void Printer::group_by(const ReadBackPlan::Key& key, const Batch& batch, Prints& prints) const {
  std::vector<Column> columns;
  std::vector<const Column*> with_nulls;
  for (const auto& [position, fold] : key.members) {
    const Column& column = batch.columns[position];
    columns.push_back(fold ? fold(column) : column);
    if (column.has_nulls()) with_nulls.push_back(&column);
  }
  const std::vector<UInt128> hashes = hash_rows(columns, batch.rows(), ~seed_);
  for (std::size_t row = 0; row < batch.rows(); ++row) {
    const auto is_null = [row](const Column* column) { return column->is_null(row); };
    if (std::ranges::none_of(with_nulls, is_null)) {
      prints.prints[row].group = high_of(hashes[row]) | kHasKey;
    }
  }
}

void Printer::apply_scope(Matcher::Side side, const Batch& batch, Prints& prints) {
  std::vector<Column> columns;
  columns.reserve(scope_.size());
  for (const std::size_t position : scope_) columns.push_back(batch.columns[position]);
  const std::vector<UInt128> hashes = hash_rows(columns, batch.rows(), seed_);
  if (side == Matcher::Side::target) {
    return prints.keep_if(
        [&](std::size_t row) { return in_scope_.contains(high_of(hashes[row])); });
  }
  const std::scoped_lock lock(mutex_);
  for (const UInt128 hash : hashes) in_scope_.insert(high_of(hash));
}

}  // namespace dray::verifying
