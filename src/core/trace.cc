#include <fmt/format.h>

#include <atomic>
#include <cstdio>

#include "dray/settings.h"

namespace dray {
namespace {

std::atomic<bool> tracing{false};
const auto kStart = std::chrono::steady_clock::now();

}  // namespace

void set_verbose(bool verbose) { tracing = verbose; }

void trace(const std::string& line) {
  if (!tracing) return;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - kStart;
  std::fputs(fmt::format("[{:8.3f}] {}\n", elapsed.count(), line).c_str(), stderr);
}

}  // namespace dray
