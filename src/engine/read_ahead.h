#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "engine/parcel.h"

namespace dray {

// Works on several units at once, and gives their parcels, and any failure, in order. Work stops
// while `max_bytes` wait to be taken, except on the unit whose turn it is.
class ReadAhead {
 public:
  ReadAhead(Units units, std::size_t threads, std::size_t max_bytes);
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead();

  // Thread-safe.
  std::optional<Parcel> next();

 private:
  struct Slot {
    std::deque<std::pair<Parcel, std::size_t>> parcels;  // With their sizes.
    std::exception_ptr failure;
    bool done = false;
  };

  void work();
  std::optional<Unit> begin_unit(Slot*& slot);
  bool hand_over(Slot& slot, Parcel parcel);

  Units units_;
  std::size_t max_units_;
  std::size_t max_bytes_;

  std::mutex units_mutex_;  // Held while a unit is found, which may take time.
  std::mutex mutex_;
  std::condition_variable room_;
  std::condition_variable ready_;
  std::deque<Slot> slots_;
  std::size_t bytes_ = 0;
  bool exhausted_ = false;
  bool closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace dray
