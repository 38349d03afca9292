#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "clients/mysql/connection.h"
#include "dray/batch.h"

// A run's table of chunks holds a digest of each row that its committed chunks dealt with, and
// what became of the row. So a rerun knows them in any order, however it cuts its own chunks.

namespace dray::mysql {

enum class Fate : std::uint8_t { written, superseded, rejected };

std::string chunk_table_of(std::string_view session);
void create_chunk_table(Connection& connection, const std::string& table);
void drop_chunk_table(Connection& connection, const std::string& table);

struct ChunkCounts {
  std::uint64_t written = 0;
  std::uint64_t superseded = 0;
};
// Zeros for a missing table.
ChunkCounts count_chunks(Connection& connection, const std::string& table);

// X'...', which means the same with and without backslash escapes.
std::string hex_literal(std::string_view bytes);

// What one chunk adds to the table.
class ChunkRecord {
 public:
  void add(UInt128 row, Fate fate) {
    (fate == Fate::written ? written_ : superseded_).push_back(row);
  }
  void add(UInt128 row, Reject reject) { rejected_.emplace_back(row, std::move(reject)); }
  // In the open transaction.
  void store(Connection& connection, const std::string& table, std::size_t max_packet) const;

 private:
  std::vector<UInt128> written_;
  std::vector<UInt128> superseded_;
  std::vector<std::pair<UInt128, Reject>> rejected_;
};

// The rows of the chunks that earlier tries committed, to be ticked off as they come again. It
// reads only as far as it must, so rows that come in their old order need little memory.
class CommittedRows {
 public:
  struct Verdict {
    Fate fate = Fate::written;
    Reject reject;  // Without its place.
  };

  CommittedRows(Connection& connection, std::string table, std::size_t memory);

  // What became of the row, if a committed chunk had it. Each record answers once. It uses the
  // connection only while rows are missing.
  std::optional<Verdict> take(UInt128 row);
  // Whether the rows that have not come again are too many to hold. take() then finds no more.
  bool is_full() const;
  // Takes no row for committed any more, and empties the table.
  void forget();
  // How many rows that were written or superseded have not come again.
  std::uint64_t missing() const { return missing_; }
  bool is_empty() const { return missing_ == 0 && rejected_.empty(); }

 private:
  struct Hash {
    std::size_t operator()(UInt128 digest) const noexcept {
      return static_cast<std::size_t>(digest);
    }
  };

  std::optional<Verdict> take_if_read(UInt128 row);
  bool read_more();

  Connection& connection_;
  std::string table_;
  std::size_t memory_;

  std::uint64_t missing_ = 0;
  std::uint64_t last_read_ = 0;
  bool all_read_ = false;
  std::unordered_map<UInt128, ChunkCounts, Hash> kept_;
  std::unordered_multimap<UInt128, Reject, Hash> rejected_;
};

}  // namespace dray::mysql
