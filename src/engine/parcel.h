#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dray/batch.h"

namespace dray {

struct Rejection {
  Reject reject;
  std::optional<std::string> row;  // As JSON, for an input that has no text to show.
};

// A batch on its way through a job, with the rows that it has lost so far.
struct Parcel {
  Batch batch;
  std::uint64_t weight = 0;
  std::uint64_t rows_read = 0;
  std::uint64_t rows_filtered = 0;
  std::uint64_t rows_superseded = 0;
  std::vector<Rejection> rejections;
  std::vector<Parcel> targets;  // What each target takes of the rows.

  std::size_t bytes() const;
};

// Work for one thread: gives parcels, then nothing.
struct Unit {
  std::function<std::optional<Parcel>()> next;
  std::size_t bytes = 0;  // What it already holds.
};

// Gives units in order, then nothing. One thread at a time calls it.
using Units = std::function<std::optional<Unit>()>;

// A unit of one parcel.
Unit unit_of(std::function<Parcel()> make, std::size_t bytes);

// Adds a step to each unit. `step` must be thread-safe.
Units then(Units units, std::function<void(Parcel&)> step);

// The rows below `rows` that are not in the rising list.
RowList all_but(const RowList& left_out, std::size_t rows);

// The listed rows as JSON objects of the schema's columns, which begin the batch.
std::vector<std::string> rows_as_json(const Batch& batch, const Schema& schema,
                                      const RowList& rows);

}  // namespace dray
