#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

#include "dray/error.h"
#include "dray/options.h"

namespace dray {

// Decides whether a run tries again after a transient error, and waits before it does.
class Retries {
 public:
  explicit Retries(const Options& job_options);

  // A try that began to write uses up one of `retries`. One that got no further than connecting is
  // part of the wait for a server, which may take `lock_timeout`.
  [[nodiscard]] bool wait_for_next(bool began);

 private:
  using Clock = std::chrono::steady_clock;

  std::uint64_t left_;
  std::chrono::milliseconds patience_;
  std::chrono::milliseconds pause_;
  std::optional<Clock::time_point> deadline_;
};

// Opens a source or target. A server that cannot be reached from the start is more likely misnamed
// than restarting, so this gives up within a second or so.
void open_with_retries(const Options& job_options, const std::function<void()>& open);

}  // namespace dray
