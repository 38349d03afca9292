#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/sink/load.h"
#include "connectors/mysql/sink/table.h"

namespace dray::mysql {

struct Situation {
  Session& session;
  const Options& options;
  const SinkInput& input;
  const std::optional<Table>& existing;
  const Lessons& lessons;
  std::size_t memory;
  Mode mode;
  bool has_ledger;
  bool types_are_guessed;
};

struct Choice {
  SinkPlan plan;  // But for what Method::describe() adds.
  Load load;
  bool swaps = false;
  bool chunks = false;
  std::vector<Index> deferred;
  bool replaces = false;
};

// Refuses options that do not go with the mode, or with each other.
void check_write_options(const Options& options, Mode mode);

// The option on_duplicate, or the mode's default.
Duplicates duplicates_of(const Options& options);

// Chooses the method, the order of the rows and the way to settle duplicates. Writes nothing.
Choice choose(const Situation& situation);

}  // namespace dray::mysql
