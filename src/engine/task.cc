#include "engine/task.h"

#include <nlohmann/json.hpp>

#include "dray/job_options.h"

// Tasks and their results are CBOR, since names and values need not be UTF-8. They are never
// stored, and both ends are the same version of dray.

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    out = value ? json(*value) : json();
  }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
  }
};

namespace dray {

using Json = nlohmann::json;

struct TargetTask {
  Endpoint endpoint;
  std::string state;
  SinkNeeds needs;
  SinkPlan plan;
};

struct TaskMessage {
  std::string version;
  Options options;
  Endpoint source;
  std::string source_state;
  std::vector<ColumnGuess> guesses;
  std::vector<TargetTask> targets;
  std::uint32_t number = 0;
  std::string split;
  std::string split_bytes;  // Only if it cannot be read again alone.
};

struct TaskResult {
  bool restart = false;
  RowCounts counts;
  std::vector<RejectedRow> rejected;
  std::vector<Receipt> receipts;
};

void to_json(Json& out, const Options& options) { out = options.values(); }
void from_json(const Json& in, Options& options) { options = Options(in.get<Options::Values>()); }
void to_json(Json& out, const Field& field);
void from_json(const Json& in, Field& field);

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Spelling, time_zone, date_format, decimal_separator)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Type, kind, precision, scale, instant, zero_dates, spelling,
                                   children, only_null, variant)

void to_json(Json& out, const Field& field) {
  out = Json::array({field.name, field.type, field.nullable});
}
void from_json(const Json& in, Field& field) {
  field = {in.at(0).get<std::string>(), in.at(1).get<Type>(), in.at(2).get<bool>()};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Endpoint, url, options)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Guess, type, spelling, saw_values)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ColumnGuess, basis, in_use, guess)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SinkNeeds, types, replay, groups)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SinkPlan::Mapping, input, field)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SinkPlan::Computed, expression, field)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SinkPlan, columns, computed, sort_key, duplicates, reversed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TargetTask, endpoint, state, needs, plan)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TaskMessage, version, options, source, source_state, guesses,
                                   targets, number, split, split_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Counts, written, rejected, filtered, superseded)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RowCounts, read, steps, targets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reject, place, column, reason, hint)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Location, source, line, record)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RejectedRow, reject, location, target)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Receipt, rows_written, rows_superseded, staged)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TaskResult, restart, counts, rejected, receipts)

namespace {

std::string serialized(const Json& message) {
  std::string bytes;
  Json::to_cbor(message, bytes);
  return bytes;
}

template <class Message>
Message parsed(std::string_view bytes) {
  try {
    return Json::from_cbor(bytes).get<Message>();
  } catch (const Json::exception&) {
    // The library's message may quote the bytes, and so a password.
    throw Error(Code::bad_input, "task", "it is damaged, or from another version of dray");
  }
}

std::vector<std::string> tasks_of(const Staging& staging) {
  if (!staging.pipeline.steps().work_by_split()) {
    throw Error(Code::usage, "", "a job that sorts, groups or limits its rows runs as one task");
  }
  const TypedSource& input = staging.sources.input;
  TaskMessage task{DRAY_VERSION, staging.job.options, staging.job.from, input.source().state(),
                   input.guesses()};
  task.options.set(std::string(kSplitSize.name), std::to_string(staging.budget.split_bytes));
  for (const Target* target : staging.targets) {
    task.targets.push_back({target->endpoint, target->sink->state(), target->needs, target->plan});
  }
  std::vector<std::string> tasks;
  const std::unique_ptr<Splitter> splitter = input.source().split(staging.budget.split_bytes);
  for (; const std::optional<Split> split = splitter->next(); ++task.number) {
    task.split = split->where;
    task.split_bytes = split->needs_bytes ? split->bytes.view() : "";
    tasks.push_back(serialized(task));
  }
  return tasks;
}

}  // namespace

Engine engine_of_tasks(Dispatch dispatch) {
  auto stage = [dispatch = std::move(dispatch)](const Staging& staging) {
    TaskReceipts receipts;
    for (const std::string& bytes : dispatch(tasks_of(staging))) {
      auto result = parsed<TaskResult>(bytes);
      if (result.restart) throw Restart();
      staging.counts.add(result.counts);
      for (const RejectedRow& row : result.rejected) staging.rejects.add(row);
      receipts.push_back(std::move(result.receipts));
    }
    return receipts;
  };
  return {.stage = std::move(stage)};
}

std::string run_task(std::string_view task) {
  auto message = parsed<TaskMessage>(task);
  if (message.version != DRAY_VERSION) {
    throw Error(Code::bad_input, "task", "it is from dray " + message.version,
                "run the same version everywhere");
  }
  const Budget budget(message.options, 1, message.targets.size());
  Sources sources({.from = message.source}, budget, {}, message.source_state);
  sources.input.adopt(std::move(message.guesses));
  std::list<Target> owned;
  std::vector<Target*> targets;
  for (TargetTask& planned : message.targets) {
    Target& target = owned.emplace_back(planned.endpoint, budget, planned.state);
    target.needs = planned.needs;
    target.plan = std::move(planned.plan);
    targets.push_back(&target);
  }
  Pipeline pipeline(message.options, sources, targets, budget, Pipeline::Plans::given);

  const Split split{message.split, Buffer::copy_of(message.split_bytes),
                    !message.split_bytes.empty()};
  const RejectLimit limit(message.options);
  TaskResult result;
  const Pipeline::Task work{
      .number = message.number,
      .rows = [&](Tally&) { return pipeline.steps().rows_of(split, message.number); },
      .report = [&](const RejectedRow& row) { result.rejected.push_back(row); },
      .tolerates = [&](std::uint64_t rejected) { return limit.allows(rejected, std::nullopt); }};
  Progress unwatched;
  Waits waits;
  try {
    result.receipts = pipeline.run(work, unwatched, result.counts, waits);
  } catch (const Restart&) {
    result.restart = true;
  }
  return serialized(result);
}

}  // namespace dray
