#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "dray/read_back.h"
#include "dray/verdict.h"
#include "engine/sources.h"
#include "engine/steps/steps.h"
#include "engine/verify/scope.h"

namespace dray::verifying {

// What the comparisons of one verify() share.
struct Context {
  const Job& job;
  const Budget& budget;
  Sources& sources;
  Schema existing;  // The columns of all targets.
  Progress& progress;
  std::size_t examples = 0;
};

// One way through a side's rows.
struct Visitor {
  // On any thread. Gets the compared columns, and leaves what `take` needs.
  std::function<void(Batch&)> prepare;
  std::function<void(Batch)> take;  // In order, unless the batch is empty. May be unset.
};

// What a reading saw beside the rows that it handed on.
struct Reading {
  std::uint64_t read = 0;
  std::uint64_t rows = 0;
  std::uint64_t filtered = 0;
  std::uint64_t left_out = 0;  // Rejected or unreadable.
  std::vector<Difference> first_left_out;
};

// The job's rows for one target, and that target's own, in the same columns of the same types.
// Either side may be read any number of times.
class Sides {
 public:
  // `settled`: take no schema of the target from a sample.
  Sides(const Context& context, const Endpoint& target, ReadBack& back, bool settled);

  const ReadBackPlan& plan() const { return plan_; }
  const Schema& schema() const { return schema_; }

  // The columns that hold the source's own primary key, if it has one.
  std::optional<ReadBackPlan::Key> source_key() const;

  Reading read_job(const Visitor& visitor);
  Reading read_target(const Visitor& visitor);  // After the job's, which settle the scope.

  // Locates rising places of the job's rows.
  std::function<Location(Place)> job_locator() const { return steps_->locator(); }
  bool target_is_files() const { return target_is_files_; }

  // Takes the spelling of dates and numbers from the whole input, as a copy does for a target that
  // it creates. Returns whether the job must be planned again.
  bool settle_spellings();

 private:
  void plan_steps();
  std::shared_ptr<Source> open(std::size_t part);
  void settle_types(const Schema& input);
  std::vector<std::size_t> positions_in(const Source& source) const;
  void read_part(std::size_t part, const Visitor& visitor, Reading& reading);
  void fit(Parcel& parcel, const std::vector<std::size_t>& order, const std::string& label) const;

  const Context& context_;
  const Endpoint& target_;
  ReadBack& back_;
  bool settled_;
  SinkNeeds needs_;
  std::optional<Calculator> calculator_;
  std::unique_ptr<Steps> steps_;
  bool steps_ran_ = false;
  ReadBackPlan plan_;
  SinkPlan mapping_;
  Schema schema_;
  std::optional<Scope> scope_;
  std::shared_ptr<Source> only_part_;  // Stays open for all readings.
  bool target_is_files_ = false;
};

}  // namespace dray::verifying
