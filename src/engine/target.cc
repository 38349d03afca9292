#include "engine/target.h"

#include <set>

#include "dray/registry.h"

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
    const std::string name = targets.emplace_back(endpoint, budget).sink->name();
    if (!names.insert(name).second) {
      throw Error(Code::usage, name, "the job writes this target twice",
                  "name it once, and join its conditions with OR");
    }
  }
  return targets;
}

std::vector<std::string> column_names(const std::vector<Target>& targets) {
  std::vector<std::string> names;
  for (const Target& target : targets) {
    for (std::string& name : target.sink->column_names()) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace dray
