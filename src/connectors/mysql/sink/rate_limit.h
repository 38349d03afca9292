#pragma once

#include <chrono>
#include <functional>
#include <mutex>

#include "dray/batch.h"
#include "dray/options.h"

namespace dray::mysql {

// The option max_rate. Thread-safe, so that a target's shards can share one.
class RateLimit {
 public:
  explicit RateLimit(const Options& options);

  bool is_set() const { return per_second_ > 0; }
  // Hands the batch to `send` in pieces of a fraction of a second, each when its time has come.
  void pace(Batch batch, const std::function<void(Batch)>& send);

 private:
  using Clock = std::chrono::steady_clock;

  void wait_for_turn(double seconds);

  double per_second_ = 0;
  bool counts_bytes_ = false;
  std::mutex mutex_;
  Clock::time_point next_turn_;
};

// The rows from `begin` to `end`.
Batch rows_between(const Batch& batch, std::size_t begin, std::size_t end);

}  // namespace dray::mysql
