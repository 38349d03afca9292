#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "connectors/mysql/source/route.h"

namespace dray::mysql::source {

// Cuts a route into ranges of its key, one at a time. The first and last are open, so every row
// lies in exactly one, wherever the cuts fall and whatever is written meanwhile.
class Cutter {
 public:
  struct Range {
    std::string clauses;     // See Route::clauses().
    std::uint64_t rows = 0;  // About.
  };

  // Ranges start small, so that the first rows come at once, and grow to `most_rows`.
  Cutter(const Route& route, std::uint64_t most_rows);

  bool done() const { return done_; }
  Range next(Connection& connection);

 private:
  std::optional<Bound> guess(Connection& connection) const;
  std::optional<Bound> walk(Connection& connection);
  std::vector<std::string> conditions(const std::optional<Bound>& end) const;
  std::optional<Int128> number_of(const std::optional<Bound>& bound) const;

  const Route& route_;
  const Key& key_;
  std::uint64_t most_rows_;
  std::uint64_t rows_;  // Of the next range.
  std::optional<Bound> start_;
  double step_ = 0;  // How far an integer key moved per row, when that was last counted.
  bool done_ = false;
};

}  // namespace dray::mysql::source
