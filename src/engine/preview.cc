#include <algorithm>

#include "engine/job_options.h"
#include "engine/read_ahead.h"
#include "engine/sources.h"
#include "engine/steps/steps.h"

namespace dray {
namespace {

// Collects the rows of a preview.
class FirstRows {
 public:
  FirstRows(const RowShape& shape, std::size_t wanted) : shape_(shape), wanted_(wanted) {
    for (const Field& field : shape.schema) builders_.emplace_back(field.type);
  }

  // Returns whether there are more rows than wanted.
  bool add(const Batch& batch) {
    const std::size_t rows = std::min(batch.rows(), wanted_ - places_.size());
    const Batch first = take(batch, all_but({}, rows));
    for (std::size_t i = 0; i < builders_.size(); ++i) {
      shape_.typed(i, first.columns[i]);  // The type shown must hold for the rows shown.
      for (std::size_t row = 0; row < rows; ++row) builders_[i].append_from(first.columns[i], row);
    }
    places_.insert(places_.end(), first.places.begin(), first.places.end());
    return rows < batch.rows();
  }

  Batch finish() {
    Batch batch{.places = std::move(places_)};
    for (ColumnBuilder& builder : builders_) batch.columns.push_back(builder.finish());
    return batch;
  }

 private:
  const RowShape& shape_;
  std::size_t wanted_;
  std::vector<ColumnBuilder> builders_;
  std::vector<Place> places_;
};

// A preview reads in batches, but only a bad record among the rows that it shows may fail it.
void forget_later_rejects(Parcel& parcel, const Batch& shown) {
  std::erase_if(parcel.rejections, [&](const Rejection& rejection) {
    return shown.rows() == 0 || rejection.reject.place > shown.places.back();
  });
}

Preview read_preview(const Options& options, Sources& sources, const Budget& budget,
                     std::size_t rows) {
  Calculator calculator(budget.job.memory);
  const std::unique_ptr<Steps> steps =
      plan_steps({options, sources.input, sources.others, calculator, budget, budget.sorting});
  const RowShape& shape = steps->shape();
  Preview preview{.schema = shape.stored_schema()};

  const auto fail = [](const RejectedRow& row) {
    throw row.error("", "let copy set such rows aside with --rejects FILE");
  };
  Progress unwatched;
  Tally tally(0, {fail, [](std::uint64_t) { return true; }}, budget, unwatched);
  FirstRows first(shape, rows);
  ReadAhead parcels(steps->rows(tally), 1, budget.read_ahead);
  std::optional<Parcel> parcel;
  while (!preview.more && (parcel = parcels.next())) {
    preview.more = first.add(parcel->batch);
    if (!preview.more) tally.count(*parcel);
  }
  preview.rows = first.finish();
  if (preview.more) {
    forget_later_rejects(*parcel, preview.rows);
    tally.count(*parcel);
  }
  return preview;
}

}  // namespace

Preview preview(const Job& job, std::size_t rows) {
  check_options(job);
  const Budget budget(job.options, job.with.size() + 1, 0);
  Sources sources(job, budget, {});
  if (sources.input.source().schema_is_sampled()) sources.make_replayable();
  Preview result;
  sources.restarting([&] { result = read_preview(job.options, sources, budget, rows); }, [] {});
  result.notes = sources.notes();
  std::erase_if(result.notes, [](const std::string& note) { return note.starts_with(kTypesNote); });
  return result;
}

}  // namespace dray
