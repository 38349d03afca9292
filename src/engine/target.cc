#include "engine/target.h"

#include <set>

#include "dray/registry.h"
#include "engine/retries.h"

namespace dray {

Target::Target(Endpoint target, const Budget& budget, const std::optional<std::string>& state)
    : endpoint(std::move(target)),
      sink(registry()
               .connector_for(endpoint.url)
               .open_sink(endpoint, {budget.with_memory(budget.each_sink), state})) {}

std::vector<Target> open_targets(const Job& job, const Budget& budget) {
  if (job.to.empty()) throw Error(Code::usage, "", "the job has no target");
  std::vector<Target> targets;
  std::set<std::string> names;
  for (const Endpoint& endpoint : job.to) {
    open_with_retries(job.options, [&] {
      Target target(endpoint, budget);
      target.columns = target.sink->columns();
      targets.push_back(std::move(target));
    });
    const std::string name = targets.back().sink->name();
    if (!names.insert(name).second) {
      throw Error(Code::usage, name, "the job writes this target twice",
                  "name it once, and join its conditions with OR");
    }
  }
  for (const std::string& outer : names) {
    const std::string folder = outer.ends_with('/') ? outer : outer + '/';
    const auto inner = names.upper_bound(folder);
    if (inner != names.end() && inner->starts_with(folder)) {
      throw Error(Code::usage, outer, "another target of the job lies in this folder",
                  "write the two side by side");
    }
  }
  return targets;
}

Schema existing_columns(const std::vector<Target>& targets) {
  Schema columns;
  for (const Target& target : targets) {
    columns.insert(columns.end(), target.columns.begin(), target.columns.end());
  }
  return columns;
}

}  // namespace dray
