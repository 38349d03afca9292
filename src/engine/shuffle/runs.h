#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "dray/stream.h"
#include "engine/shuffle/records.h"

namespace dray {

// Gives blocks of records, then an empty buffer.
using Blocks = std::function<Buffer()>;

// Records in key order, in memory or on disk. Read once.
struct SortedRun {
  Blocks blocks;
  std::size_t read_bytes = 0;  // The memory that reading it takes, beside what it already holds.
};

// Sorts the records of these buffers into blocks of about `block_bytes`.
std::deque<Buffer> sort_records(const std::vector<Buffer>& unsorted, std::size_t block_bytes);

// Gives the blocks up one by one.
Blocks drain(std::deque<Buffer> blocks);

// The runs that do not fit in memory, in a file for each thread that writes at once. Thread-safe;
// must outlive them.
class SpillFiles {
 public:
  explicit SpillFiles(std::string folder) : folder_(std::move(folder)) {}
  SortedRun write(const Blocks& blocks);

 private:
  TempFile& borrow();

  std::string folder_;
  std::mutex mutex_;
  std::deque<TempFile> files_;
  std::vector<TempFile*> idle_;
};

// Merges runs into one order.
class Merger {
 public:
  struct Block {
    Buffer records;
    std::size_t rows = 0;
    Record last;
  };

  explicit Merger(std::vector<SortedRun> runs);

  // About `block_bytes` of records, all of one partition; empty at the end.
  Block next(std::size_t block_bytes);

 private:
  struct Cursor {
    UInt128 prefix = 0;
    const char* record = nullptr;  // Null once the run has ended.
    const char* end = nullptr;
  };

  void advance(std::uint32_t run, std::size_t bytes);
  bool before(std::uint32_t left, std::uint32_t right) const;
  std::uint32_t play(std::size_t node);

  std::vector<SortedRun> runs_;
  std::vector<Buffer> blocks_;
  std::vector<Cursor> cursors_;
  std::vector<std::uint32_t> losers_;  // A tournament tree whose leaves are the runs.
  std::uint32_t winner_ = 0;
};

}  // namespace dray
