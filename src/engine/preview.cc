#include <algorithm>

#include "dray/job_options.h"
#include "engine/read_ahead.h"
#include "engine/sources.h"
#include "engine/steps/steps.h"

namespace dray {
namespace {

// Reads whole batches until there are more than `rows` rows. Only a bad record among the first
// `rows` fails it.
Batch read_past(std::size_t rows, Steps& steps, const Budget& budget) {
  const auto fail = [](const RejectedRow& row) {
    throw row.error("", "let copy set such rows aside with --rejects FILE");
  };
  Progress unwatched;
  Tally tally(0, {fail, [](std::uint64_t) { return true; }}, budget, unwatched);
  std::vector<ColumnBuilder> builders;
  for (const Field& field : steps.shape().schema) builders.emplace_back(field.type);
  Batch all;
  ReadAhead parcels(steps.rows(tally), 1, budget.read_ahead);
  while (all.rows() <= rows) {
    std::optional<Parcel> parcel = parcels.next();
    if (!parcel) break;
    const Batch& batch = parcel->batch;
    for (std::size_t i = 0; i < builders.size(); ++i) {
      for (std::size_t row = 0; row < batch.rows(); ++row) {
        builders[i].append_from(batch.columns[i], row);
      }
    }
    all.places.insert(all.places.end(), batch.places.begin(), batch.places.end());
    std::erase_if(parcel->rejections, [&](const Rejection& rejection) {
      return all.rows() > rows && (rows == 0 || rejection.reject.place > all.places[rows - 1]);
    });
    tally.count(*parcel);
  }
  for (ColumnBuilder& builder : builders) all.columns.push_back(builder.finish());
  return all;
}

Preview read_preview(const Options& options, Sources& sources, const Budget& budget,
                     std::size_t rows) {
  Calculator calculator(budget.job.memory);
  const std::unique_ptr<Steps> steps =
      plan_steps({options, sources.input, sources.others, calculator, budget, budget.sorting});
  const Batch read = read_past(rows, *steps, budget);
  const RowShape& shape = steps->shape();
  for (std::size_t i = 0; i < shape.schema.size(); ++i) {
    if (const auto from = shape.read_from[i]) sources.input.find_type_in(*from, read.columns[i]);
  }
  return {shape.stored_schema(std::vector(shape.schema.size(), false)),
          take(read, all_but({}, std::min(rows, read.rows()))), read.rows() > rows};
}

}  // namespace

Preview preview(const Job& job, std::size_t rows) {
  check_options(job);
  const Budget budget(job.options, job.with.size() + 1, 0);
  Job limited = job;
  limited.options.set(std::string(kLimit.name), std::to_string(rows));
  Sources sources(limited, budget, {});
  // The first rows of a pipe are within any sample, unless a condition passes over them.
  if (sources.input.source().schema_is_sampled() && job.options.has(kWhere)) {
    sources.make_replayable();
  }
  Preview result;
  sources.restarting([&] { result = read_preview(job.options, sources, budget, rows); }, [] {});
  result.notes = sources.notes();
  std::erase_if(result.notes, [](const std::string& note) { return note.starts_with(kTypesNote); });
  return result;
}

}  // namespace dray
