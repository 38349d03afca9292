#include "dray/workers.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace dray {

struct Workers::State {
  struct Slot {
    std::function<Step()> work;
    std::size_t weight = 1;
    Step step;
    std::exception_ptr failure;
    bool done = false;
  };

  void serve() {
    std::unique_lock lock(mutex);
    while (true) {
      work_arrived.wait(lock, [&] { return closing || begun < slots.size(); });
      if (closing) return;
      Slot& slot = slots[begun++];
      lock.unlock();
      try {
        slot.step = slot.work();
      } catch (...) {
        slot.failure = std::current_exception();
      }
      slot.work = nullptr;
      lock.lock();
      slot.done = true;
      if (&slot == &slots.front()) oldest_done.notify_one();
    }
  }

  // Runs the steps that are ready, and waits for more until at most `allowed` are pending.
  void finish_down_to(std::size_t allowed) {
    std::unique_lock lock(mutex);
    while (!slots.empty() && (pending > allowed || slots.front().done)) {
      oldest_done.wait(lock, [&] { return slots.front().done; });
      Slot slot = std::move(slots.front());
      slots.pop_front();
      --begun;
      pending -= slot.weight;
      lock.unlock();
      if (slot.failure) std::rethrow_exception(slot.failure);
      if (slot.step) slot.step();
      slot = {};
      lock.lock();
    }
  }

  std::size_t max_threads = 1;
  std::size_t max_pending = 1;
  std::mutex mutex;
  std::condition_variable work_arrived;
  std::condition_variable oldest_done;
  std::deque<Slot> slots;
  std::size_t begun = 0;
  std::size_t pending = 0;  // The slots' weight.
  bool closing = false;
  std::vector<std::thread> threads;
};

Workers::Workers(std::size_t threads, std::size_t max_pending) : state_(std::make_unique<State>()) {
  state_->max_threads = std::max<std::size_t>(threads, 1);
  state_->max_pending = std::max<std::size_t>(max_pending, 1);
}

Workers::~Workers() {
  {
    const std::scoped_lock lock(state_->mutex);
    state_->closing = true;
  }
  state_->work_arrived.notify_all();
  for (std::thread& thread : state_->threads) thread.join();
}

void Workers::submit(std::function<Step()> work, std::size_t weight) {
  State& state = *state_;
  weight = std::clamp<std::size_t>(weight, 1, state.max_pending);
  state.finish_down_to(state.max_pending - weight);
  {
    const std::scoped_lock lock(state.mutex);
    state.slots.push_back({std::move(work), weight});
    state.pending += weight;
  }
  // Threads start as work comes, so that a small job starts few.
  if (state.threads.size() < state.max_threads) {
    state.threads.emplace_back([&state] { state.serve(); });
  }
  state.work_arrived.notify_one();
}

void Workers::drain() { state_->finish_down_to(0); }

}  // namespace dray
