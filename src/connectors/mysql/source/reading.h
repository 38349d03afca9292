#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/source/cutter.h"
#include "connectors/mysql/source/pool.h"
#include "connectors/mysql/source/shard.h"
#include "dray/source.h"

namespace dray::mysql::source {

// What a source knows before it reads.
struct Layout {
  Request request;
  Settings settings;
  std::vector<Shard> shards;
  Schema schema;
};

// The content of Split::where.
struct Piece {
  Turn turn;
  std::size_t shard = 0;
  std::string clauses;  // See Route::clauses(). Empty for a query.

  std::string text() const;
  static Piece parse(const std::string& text);
};

// One try's view of the servers: their snapshots, and the splits found so far, which every pass
// over the source shares. Thread-safe.
class Reading {
 public:
  // `pools` has one per server.
  Reading(const Layout& layout, std::vector<std::unique_ptr<Pool>> pools, std::size_t range_bytes);

  const Layout& layout() const { return layout_; }
  Pool& pool_of(const Shard& shard) const { return *pools_[shard.server]; }

  // A pass asks for its splits in order. Returns nothing after the last.
  std::optional<Split> split(Turn turn);

  void count_rows(std::uint64_t split, std::uint64_t rows);
  // In the piece's shard, once the splits before it have been read.
  std::uint64_t rows_before(const Piece& piece) const;

 private:
  struct Found {
    std::size_t shard = 0;
    std::string clauses;
    std::uint64_t weight = 0;
    std::uint64_t rows = 0;
  };

  void find_next(Turn turn, std::size_t shard);

  const Layout& layout_;
  std::vector<std::unique_ptr<Pool>> pools_;
  std::size_t range_bytes_;

  std::mutex cutting_;  // Taken after a connection, and before `mutex_`.
  std::optional<Cutter> cutter_;
  mutable std::mutex mutex_;
  std::deque<Found> found_;
  std::size_t next_shard_ = 0;
};

}  // namespace dray::mysql::source
