#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace dray {

// Does work on other threads and finishes it in order. Used from one thread.
class Workers {
 public:
  using Step = std::function<void()>;

  // At most `max_pending` pieces of work are begun and not yet finished: that is the back-pressure.
  Workers(std::size_t threads, std::size_t max_pending);
  ~Workers();  // Waits for running work, and drops the rest.

  // `work` runs on any thread. The step that it returns, which may be empty, runs on this thread
  // inside a later submit() or drain(), in the order of submission. So does the throw of an
  // exception from `work`. A step must not submit. Work that holds `weight` times the usual
  // memory counts as that many pieces, and runs alone if they are more than `max_pending`.
  void submit(std::function<Step()> work, std::size_t weight = 1);
  void drain();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace dray
