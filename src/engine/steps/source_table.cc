#include "engine/steps/source_table.h"

#include <algorithm>

#include "engine/read_ahead.h"
#include "engine/scan.h"
#include "engine/sql/disguise.h"

namespace dray {
namespace {

struct Pass {
  Pass(Units units, const Budget& budget)
      : parcels(std::move(units), budget.job.threads, budget.read_ahead) {}

  std::mutex mutex;
  std::uint64_t rows = 0;
  ReadAhead parcels;
};

Column places_of(const Batch& batch) {
  Bytes places;
  for (const Place place : batch.places) places.append_value(place);
  return {.type = {.kind = Kind::uint64}, .rows = batch.rows(), .values = places.finish()};
}

}  // namespace

Column SourceTable::column_of(std::size_t column, const Column& values) const {
  if (computed_[column]) sql::refuse_zero_dates(values, source_.schema()[column].name);
  if (!as_text_[column]) return source_.typed(column, values);
  Column text = values;
  text.type = {.kind = Kind::string};
  return text;
}

sql::Table::Scan SourceTable::scan(const std::vector<std::size_t>& requested) {
  std::vector<bool> wanted(source_.schema().size());
  for (const std::size_t column : requested) {
    if (column < wanted.size()) wanted[column] = true;
  }
  const std::vector<std::size_t> columns = positions_of(wanted);
  const auto give_types = [this, requested, columns](Parcel& parcel) {
    const std::vector<Column> read = std::exchange(parcel.batch.columns, {});
    for (const std::size_t column : requested) {
      const auto at = std::ranges::lower_bound(columns, column) - columns.begin();
      parcel.batch.columns.push_back(column < as_text_.size() ? column_of(column, read[at])
                                                              : places_of(parcel.batch));
    }
    if (parcel.rejections.empty()) parcel.batch.origin = nullptr;
  };
  auto pass = std::make_shared<Pass>(then(source_.read(columns), give_types), budget_);
  return [this, pass]() -> std::optional<Batch> {
    const std::scoped_lock lock(pass->mutex);
    std::optional<Parcel> parcel = pass->parcels.next();
    if (!parcel) return std::nullopt;
    count(*parcel, pass->rows += parcel->rows_read);
    return std::move(parcel->batch);
  };
}

void SourceTable::count(Parcel& parcel, std::uint64_t rows_of_pass) {
  const std::scoped_lock lock(mutex_);
  const std::uint64_t new_rows = rows_of_pass - std::min(rows_, rows_of_pass);
  rows_ += new_rows;
  parcel.rows_read = is_input_ ? new_rows : 0;
  if (!is_input_) tally_->count_read_elsewhere(new_rows);
  if (parcel.rows_read == 0) parcel.weight = 0;
  std::erase_if(parcel.rejections,
                [&](const Rejection& rejection) { return rejection.reject.place < unseen_; });
  for (const Rejection& rejection : parcel.rejections) {
    unseen_ = std::max(unseen_, rejection.reject.place + 1);
  }
  tally_->count(parcel);
}

}  // namespace dray
