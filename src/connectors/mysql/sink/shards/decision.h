#pragma once

#include <string>

#include "connectors/mysql/sink/shards/shard_set.h"

namespace dray::mysql {

// Publishes all shards or none, by one decision:
//
// 1. Every shard is marked in its ledger.
// 2. Every shard is staged so that it outlives this process: as a complete staging table, or in its
//    server's prepared XA transaction. The first server's transaction is an ordinary one.
// 3. That transaction commits, and with it the first shard's mark: the decision.
// 4. The other transactions commit, the staging tables are swapped in, and the marks go.
//
// Shards that are all in the first server's transaction need only its COMMIT. Where chunks
// were committed, the decision says only that none is missing.
class Decision {
 public:
  explicit Decision(ShardSet& set) : set_(set) {}

  // Ends a marked run, dead or this one's earlier try: forwards if it was decided, else backwards.
  // It takes the shards' locks.
  void lock_and_settle();

  void begin(const RunRecord& run);
  // Before a server's first statement that the decision must cover. Servers may call it at once.
  void open_transaction(ShardServer& server);
  // As Sink::publish().
  void publish();
  // Does nothing once the decision may have been made.
  void abort();

 private:
  void settle();
  void decide();
  void roll_forward(const std::string& instance);
  void remove_marks();

  ShardSet& set_;
  RunRecord run_;
  bool marked_ = false;
  bool undecided_ = false;
};

}  // namespace dray::mysql
