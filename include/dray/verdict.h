#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dray/job.h"

// The options and the result of verify().
namespace dray {

inline constexpr Option kSubset{.name = "subset",
                                .type = OptionType::flag,
                                .help = "Allow rows in the target that are not the job's."};
inline constexpr Option kKey{
    .name = "key",
    .type = OptionType::list,
    .help =
        "The columns that pair a changed row with its original, where the target has no key of "
        "its own."};
inline constexpr Option kExamples{.name = "examples",
                                  .type = OptionType::count,
                                  .fallback = "5",
                                  .help = "How many rows to name of each kind, at most 1000."};

const OptionList& verify_options();

// A row that differs, or several that are alike.
struct Difference {
  enum class Kind : std::uint8_t {
    missing,     // The target lacks it.
    changed,     // The target has other values under its key.
    extra,       // The job has no such row.
    repeated,    // The target has it more often than the job.
    rejected,    // The job cannot read it, or the target could not hold it.
    unreadable,  // A record of the target that is no row of the job's columns.
  };
  static constexpr std::size_t kKinds = 6;

  // The row on one side.
  struct Side {
    std::optional<Location> location;  // Where the side is a file.
    // As text, by Comparison::columns; none if it has no such row. Long values are cut.
    std::vector<std::optional<std::string>> values;
    std::uint64_t copies = 0;
  };

  Kind kind = Kind::missing;
  Side job;
  Side target;
  std::vector<std::size_t> changed_columns;
  std::string column;  // With `reason`, of a rejected or unreadable row: see Reject.
  std::string reason;
};

std::string_view name_of(Difference::Kind kind);

// How one target compares with the job.
struct Comparison {
  std::string name;
  bool equal = false;
  std::vector<std::string> columns;
  std::vector<std::size_t> key;  // In `columns`.

  std::uint64_t rows_expected = 0;  // What the job leaves for this target.
  std::uint64_t rows_found = 0;     // What the target holds.
  std::uint64_t rows_filtered = 0;
  std::uint64_t rows_superseded = 0;
  // By Difference::Kind. Rejected rows are no difference while the job tolerates them.
  std::array<std::uint64_t, Difference::kKinds> rows{};
  bool tolerates_rejected = true;
  std::vector<Difference> examples;  // The first of each kind.

  std::uint64_t& rows_of(Difference::Kind kind) { return rows.at(static_cast<std::size_t>(kind)); }
  std::uint64_t rows_of(Difference::Kind kind) const {
    return rows.at(static_cast<std::size_t>(kind));
  }
};

struct Verdict {
  bool equal = false;          // Every target was compared, and none differs.
  std::optional<Error> error;  // A target could not be compared.
  std::uint64_t rows_read = 0;
  double seconds = 0;
  std::vector<Comparison> targets;  // Those that were compared.
  std::vector<std::string> notes;
};

}  // namespace dray
