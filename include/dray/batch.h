#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dray/column.h"

namespace dray {

// Where a row stood in the input; places grow in input order. A reader numbers the records of its
// split from 0, rejected ones included, and the engine adds the split's number above those bits.
using Place = std::uint64_t;
inline constexpr int kRecordBits = 38;

// A place as users know it.
struct Location {
  std::string source;
  std::uint64_t line = 0;             // From 1; the row's number in a format without lines.
  std::optional<std::string> record;  // As it was written; else the engine prints the row.
};

// Turns the record numbers of one batch into locations. Called only for rejected rows, in rising
// order, so it may do its work late.
class Origin {
 public:
  virtual ~Origin() = default;
  virtual Location locate(std::uint64_t record) const = 0;
};

// A row that cannot arrive unchanged.
struct Reject {
  Place place = 0;
  std::string column;  // Empty where the whole record is at fault.
  std::string reason;  // Names the value: "'12,50' is not a DECIMAL(10,2)".
  std::string hint;
};

// A value that a conversion or check refuses. The engine turns it into a Reject.
struct Fault {
  std::size_t row = 0;
  std::size_t column = 0;
  std::string reason;  // Follows the quoted value: "is not a DECIMAL(10,2)".
  std::string hint;
};

struct Batch {
  std::vector<Column> columns;
  std::vector<Place> places;  // One per row.
  // From readers only: records left out of the rows, and the way back to the input.
  std::vector<Reject> rejects;
  std::shared_ptr<const Origin> origin;

  std::size_t rows() const { return places.size(); }
  std::size_t bytes() const;
};

// The listed rows, in that order, without the rejects.
Batch take(const Batch& batch, std::span<const std::uint32_t> rows);

// Adds to the batch's rejects, keeps the first of each record, and takes those out of the rows.
void reject_rows(Batch& batch, const std::vector<Reject>& more);

}  // namespace dray
