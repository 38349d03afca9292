#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/column.h"
#include "connectors/mysql/definition.h"
#include "connectors/mysql/sink/losers.h"
#include "dray/sink.h"

namespace dray::mysql {

// How a load makes duplicates mean "as if inserted one by one, in the job's order".
enum class Pass : std::uint8_t {
  // Any order, on any number of connections. What it cannot settle starts the job again.
  quick,
  // The job's order on one connection, with every unique key in place. Backwards for `last`.
  careful,
  // For `last`, where the rows must go in forwards or may clash with existing ones: a survey goes
  // backwards, finds the rows that lose, and is rolled back. The final pass leaves those out.
  survey,
  final,
};

// What the earlier tries of a run have learned. It outlasts a Restart.
struct Lessons {
  bool quick_failed = false;
  std::optional<Losers> losers;
  std::string swap_obstacle;
  bool always_survey = false;  // Shards get their rows in one order, so all take the same passes.
};

// How rows get into one table.
struct Load {
  std::string target;
  std::string table;                 // The target, or its staging table.
  std::vector<TableColumn> columns;  // Those of the batches.
  Definition definition;
  std::vector<std::string> generated_columns;
  std::string generated_id;  // An auto-increment column that the input leaves to the server.

  // If set, the writer numbers the rows from here as the server would, so they need not go in
  // order.
  std::optional<std::uint64_t> first_id;

  Pass pass = Pass::quick;
  Duplicates on_duplicate = Duplicates::reject;
  std::vector<std::size_t> sort_key;  // The primary key, if rows come sorted by it.
  bool in_job_order = false;          // And on one connection.

  bool settles_clashes = false;  // The row that the server calls a duplicate is the loser.
  bool keeps_old_rows = false;   // `table` may have rows that are not the job's.
  std::size_t connections = 1;
  std::size_t run_bytes = 0;  // A connection takes consecutive batches of this much at a time.
  bool commits_runs = false;
  std::size_t max_packet = 0;
};

}  // namespace dray::mysql
