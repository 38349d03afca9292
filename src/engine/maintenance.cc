#include <algorithm>

#include "dray/job_options.h"
#include "engine/target.h"

namespace dray {
namespace {

Target open_target(const Endpoint& endpoint, const Options& options) {
  options.check(job_options(), "a job");
  check_target(endpoint);
  return {endpoint, Budget(options, 1, 1)};
}

}  // namespace

std::vector<RunRecord> status(const Endpoint& target, const Options& options) {
  return open_target(target, options).sink->unfinished();
}

std::vector<RunRecord> clean(const Endpoint& target, const Options& options) {
  const std::unique_ptr<Sink> sink = open_target(target, options).sink;
  std::vector<RunRecord> dead = sink->unfinished();
  std::erase_if(dead, [](const RunRecord& record) { return record.alive; });
  for (const RunRecord& record : sink->lock()) {
    if (record.phase != RunRecord::Phase::published) continue;
    sink->finish(record, true);
    std::erase_if(dead, [&](const RunRecord& other) { return other.instance == record.instance; });
    dead.push_back(record);
  }
  sink->give_up();
  return dead;
}

}  // namespace dray
