#pragma once

#include <memory>
#include <vector>

#include "connectors/mysql/sink/shards/decision.h"

namespace dray::mysql {

// A shard's turn: its place in ShardServer::shards.
struct Seat {
  std::size_t server = 0;
  std::size_t turn = 0;
};

// Takes batches that end in two more columns, each row's shard and that shard's turn, sorted by
// the turn. Writes to all servers at once, and to each server's shards one after another, from
// their begin() to their prepare(). `seats` is by position.
std::unique_ptr<Writer> open_shard_writer(ShardSet& set, Decision& decision,
                                          std::vector<Seat> seats, const RunRecord& run,
                                          const Attempt& attempt);

}  // namespace dray::mysql
