#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/sink/inserter.h"
#include "connectors/mysql/sink/slice.h"

namespace dray::mysql {

// What became of some batches.
struct Outcome {
  std::uint64_t written = 0;
  std::uint64_t superseded = 0;
  std::vector<std::string> losers;  // Of a survey.
  bool twin_could_win = false;  // A row was refused whose twin, if it had one, might have passed.
};

// Gives each row its fate, on one connection: written, superseded or rejected.
class Sender {
 public:
  // Told of each row that the server does not store. It is superseded unless `rejected`.
  using Lost = std::function<void(std::size_t row, const Refusal& refusal, bool rejected)>;

  Sender(Connection& connection, const Load& load, Lessons& lessons);

  Connection& connection() { return connection_; }
  Inserter& inserter() { return inserter_; }

  // Adds to `outcome`.
  void send(const WireRows& rows, Outcome& outcome, const Lost& lost);

 private:
  bool is_superseded(const Refusal& refusal) const;

  Connection& connection_;
  const Load& load_;
  Lessons& lessons_;
  Inserter inserter_;
  std::optional<SliceJudge> judge_;
};

}  // namespace dray::mysql
