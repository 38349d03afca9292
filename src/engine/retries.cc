#include "engine/retries.h"

#include <algorithm>
#include <thread>

#include "dray/job_options.h"

namespace dray {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kFirstPause = 25ms;
constexpr std::chrono::milliseconds kLongestPause = 2s;
constexpr std::chrono::milliseconds kPatienceAtStart = 1s;

}  // namespace

Retries::Retries(const Options& job_options)
    : left_(job_options.count(kRetries)),
      patience_(job_options.duration(kLockTimeout)),
      pause_(kFirstPause) {}

bool Retries::wait_for_next(bool began) {
  if (began || !deadline_) {
    if (left_ == 0) return false;
    --left_;
    deadline_ = Clock::now() + patience_;
  } else if (Clock::now() >= *deadline_) {
    return false;
  }
  for (auto waited = 0ms; waited < pause_ && !stop_requested(); waited += kFirstPause) {
    std::this_thread::sleep_for(kFirstPause);
  }
  pause_ = std::min(pause_ * 2, kLongestPause);
  return !stop_requested();
}

void open_with_retries(const Options& job_options, const std::function<void()>& open) {
  Retries retries(job_options);
  const auto deadline = std::chrono::steady_clock::now() + kPatienceAtStart;
  while (true) {
    try {
      return open();
    } catch (const Error& error) {
      if (!error.transient() || std::chrono::steady_clock::now() >= deadline ||
          !retries.wait_for_next(true))
        throw;
    }
  }
}

}  // namespace dray
