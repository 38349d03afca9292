#include "connectors/files/side_by_side.h"

#include <sys/resource.h>

#include <algorithm>

#include "dray/workers.h"

namespace dray::files {

std::size_t open_files_allowed(std::size_t wanted) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return wanted;
  return std::clamp<std::size_t>(limit.rlim_cur / 8, 1, wanted);
}

std::size_t waiting_threads() { return open_files_allowed(16); }

void side_by_side(std::size_t count, const std::function<void(std::size_t)>& call) {
  if (count == 1) return call(0);
  const std::size_t threads = waiting_threads();
  // Handing over a call costs as much as a quick one takes.
  const std::size_t each = std::clamp<std::size_t>(count / threads / 4, 1, 32);
  Workers workers(threads, 4 * threads);
  for (std::size_t first = 0; first < count; first += each) {
    workers.submit([&call, first, end = std::min(first + each, count)] {
      for (std::size_t at = first; at < end; ++at) call(at);
      return Workers::Step();
    });
  }
  workers.drain();
}

}  // namespace dray::files
