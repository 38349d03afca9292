#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dray/job.h"
#include "engine/sources.h"
#include "engine/target.h"

namespace dray {

// A new record for a run of this job. Pipes must have been spooled for it to name their contents.
RunRecord describe_run(const Job& job, Sources& sources, const std::vector<Target>& targets);

struct TargetHistory {
  std::string name;
  Mode mode = Mode::create;
  std::vector<RunRecord> records;  // From Sink::lock().
};

// For each target, the earlier run that has already written this job's rows there, if any.
// Throws Code::conflict where going on could add rows twice. `stored` is Fingerprint::stored.
std::vector<std::optional<RunRecord>> find_done(const RunRecord& run, bool stored,
                                                const std::vector<TargetHistory>& targets);

}  // namespace dray
