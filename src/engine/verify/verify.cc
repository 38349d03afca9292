#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "dray/job_options.h"
#include "dray/registry.h"
#include "engine/retries.h"
#include "engine/run.h"
#include "engine/verify/comparer.h"

namespace dray {
namespace verifying {
namespace {

constexpr std::uint64_t kMostExamples = 1000;

void check_own_options(const Options& options) {
  options.check(verify_options(), "verify");
  if (options.count(kExamples) <= kMostExamples) return;
  throw Error(Code::usage, "option examples", fmt::format("it is at most {}", kMostExamples));
}

std::unique_ptr<ReadBack> open_read_back(const Endpoint& target, const Budget& budget) {
  const Connector& connector = registry().connector_for(target.url);
  const Settings settings = budget.with_memory(budget.each_sink / 2);
  if (connector.open_read_back) return connector.open_read_back(target, settings);
  if (connector.open_source) return std::make_unique<ReadBack>(target, settings);
  throw Error(Code::usage, redacted(target.url), "dray cannot read from " + connector.name);
}

// Targets are compared one after another, each with all of the memory.
class Verification {
 public:
  Verification(const Job& job, const Options& options, Progress& progress)
      : job_(job),
        options_(options),
        progress_(progress),
        budget_(job.options, job.with.size() + 1, 1) {
    if (job.to.empty()) throw Error(Code::usage, "", "the job has no target");
    for (const Endpoint& target : job.to) {
      open_with_retries(job.options, [&] { targets_.push_back(open_read_back(target, budget_)); });
      const Schema columns = targets_.back()->columns();
      existing_.insert(existing_.end(), columns.begin(), columns.end());
    }
    sources_.emplace(job, budget_, existing_);
    sources_->make_replayable();
  }

  void run(Verdict& verdict) {
    std::vector<std::string> notes;
    for (std::size_t at = 0; at < targets_.size(); ++at) {
      Outcome outcome = compare_with_retries(at, notes);
      const std::string prefix = targets_.size() > 1 ? outcome.comparison.name + ": " : "";
      for (const std::string& note : outcome.notes) notes.push_back(prefix + note);
      verdict.rows_read = outcome.rows_read;
      verdict.targets.push_back(std::move(outcome.comparison));
    }
    verdict.equal = std::ranges::all_of(verdict.targets, &Comparison::equal);
    verdict.notes = sources_->notes();
    verdict.notes.insert(verdict.notes.end(), notes.begin(), notes.end());
  }

 private:
  Outcome compare_with_retries(std::size_t at, std::vector<std::string>& notes) {
    Retries retries(job_.options);
    for (bool again = false;; again = true) {
      began_ = false;
      try {
        if (again) sources_->recover();
        return compare_target(at);
      } catch (const Error& error) {
        if (!error.transient() || !retries.wait_for_next(began_)) throw;
        if (began_ || !again) notes.push_back(fmt::format("tried again after: {}", error.what()));
      }
    }
  }

  Outcome compare_target(std::size_t at) {
    const Context context{job_,      budget_,   *sources_,
                          existing_, progress_, options_.count(kExamples)};
    ReadBack& target = *targets_[at];
    Outcome outcome;
    bool settled = false;
    const auto attempt = [&] {
      Sides sides(context, job_.to[at], target, settled);
      began_ = true;
      outcome = compare(context, sides, target.name(), options_);
      const std::vector<std::string>& planned = sides.plan().notes;
      outcome.notes.insert(outcome.notes.begin(), planned.begin(), planned.end());
    };
    sources_->restarting(attempt, [&] { settled = true; });
    return outcome;
  }

  const Job& job_;
  const Options& options_;
  Progress& progress_;
  Budget budget_;
  std::vector<std::unique_ptr<ReadBack>> targets_;
  Schema existing_;
  std::optional<Sources> sources_;
  bool began_ = false;  // This try got further than connecting.
};

}  // namespace
}  // namespace verifying

const OptionList& verify_options() {
  static const OptionList options = {&kSubset, &kKey, &kExamples};
  return options;
}

std::string_view name_of(Difference::Kind kind) {
  static constexpr std::array<std::string_view, Difference::kKinds> kNames = {
      "missing", "changed", "extra", "repeated", "rejected", "unreadable"};
  return kNames.at(static_cast<std::size_t>(kind));
}

Verdict verify(const Job& job, const Options& options, Progress& progress) {
  const auto started = std::chrono::steady_clock::now();
  Verdict verdict;
  try {
    check_options(job);
    verifying::check_own_options(options);
    verifying::Verification(job, options, progress).run(verdict);
  } catch (...) {
    verdict.error = current_error();
  }
  verdict.seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
  return verdict;
}

}  // namespace dray
