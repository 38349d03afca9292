#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <list>
#include <thread>

#include "engine/sql/spill_folder.h"
#include "engine/steps/clauses.h"
#include "engine/steps/query_text.h"
#include "engine/steps/source_table.h"
#include "engine/steps/steps.h"

namespace dray {
namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20;
// Below this for each thread, DuckDB fails instead of spilling.
constexpr std::size_t kLeastPerThread = 48 * kMiB;
constexpr std::size_t kTypicalValueBytes = 12;
constexpr const char* kResultName = "the query's result";

class ResultOrigin final : public Origin {
 public:
  Location locate(std::uint64_t record) const override { return {kResultName, record + 1}; }
};

class QuerySteps final : public Steps {
 public:
  explicit QuerySteps(const StepsContext& context)
      : budget_(context.budget), spill_folder_(budget_.job.temp_dir) {
    const Options& options = context.options;
    const QueryText query(options);
    filters_only_ = context.others.empty() && !query.aggregates();

    // A third is left for what DuckDB allocates beside its buffers.
    const std::size_t memory = std::max(context.memory / 3 * 2, kLeastPerThread);
    std::size_t threads = std::min(budget_.job.threads, memory / kLeastPerThread);
    // Reading keeps the second of two cores busy, and one table of groups needs no merging.
    if (query.depends_on_order() || (threads == 2 && query.only_totals())) threads = 1;
    database_.emplace(threads, memory, spill_folder_.path());
    add_table("input", context.input, query.used_columns(context.input.schema()));
    for (auto& [name, source] : context.others) {
      add_table(name, source, std::vector(source.schema().size(), true));
    }
    const std::string where = clause_names(options);
    statement_.emplace(*database_, query.unordered(), where, disguises_);
    if (const std::string ordering = query.ordering(statement_->schema().size());
        !ordering.empty()) {
      statement_.emplace(*database_, query.unordered() + ordering, where, disguises_);
    }
    shape_ = {.schema = statement_->schema(), .source = &context.input};
    shape_.read_from.resize(shape_.schema.size());
  }

  const RowShape& shape() const override { return shape_; }
  bool hold_rows() const override { return true; }
  bool work_by_split() const override { return false; }

  Units rows(Tally& tally) override {
    for (SourceTable& table : tables_) table.count_into(tally);
    auto running = std::make_shared<Running>(*this);
    statement_->execute();
    return [this, &tally, running, rows = std::uint64_t{0}]() mutable -> std::optional<Unit> {
      Batch batch = statement_->fetch(budget_.job.batch_bytes);
      rows += batch.rows();
      if (batch.rows() == 0) {
        const RowCounts counts = tally.counts();
        const std::uint64_t taken = counts.read - std::min(counts.read, counts.steps.rejected);
        if (filters_only_ && taken > rows) tally.count_filtered(taken - rows);
        return std::nullopt;
      }
      batch.origin = std::make_shared<ResultOrigin>();
      return unit_of([batch] { return Parcel{batch}; }, batch.bytes());
    };
  }

  Units rows_of(Split /*split*/, std::uint64_t /*number*/) override {
    throw Error(Code::internal, "", "a query over the whole input cannot run by split");
  }

  std::function<Location(Place)> locator() const override {
    return [](Place place) { return ResultOrigin().locate(place); };
  }

 private:
  // While it lives, a request to stop reaches DuckDB. Its end stops the scans, and so the tally's
  // use.
  class Running {
   public:
    explicit Running(QuerySteps& steps)
        : steps_(steps), watcher_([this](const std::stop_token& done) { watch(done); }) {}
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;
    ~Running() {
      watcher_ = {};
      steps_.statement_.reset();
      steps_.database_.reset();
    }

   private:
    void watch(const std::stop_token& done) {
      std::mutex mutex;
      std::unique_lock lock(mutex);
      std::condition_variable_any tick;
      while (!done.stop_requested()) {
        tick.wait_for(lock, done, std::chrono::milliseconds(100), [] { return false; });
        if (stop_requested()) steps_.statement_->interrupt();
      }
    }

    QuerySteps& steps_;
    std::jthread watcher_;
  };

  void add_table(const std::string& name, TypedSource& source, const std::vector<bool>& used) {
    if (source.schema().empty()) {
      throw Error(Code::bad_input, source.source().name(), "it is empty, so it has no columns",
                  "name them with the option columns");
    }
    source.source().make_replayable();
    const Schema schema = RowShape::of(source).typed_schema(used);
    disguises_.add(schema);
    SourceTable& table = tables_.emplace_back(source, budget_, tables_.empty());
    const std::string function = database_->add(
        {.schema = schema,
         .estimated_rows = source.source().weight() / (schema.size() * kTypicalValueBytes),
         .scan = [&table](const std::vector<std::size_t>& columns) {
           return table.scan(columns);
         }});
    database_->execute(fmt::format("CREATE VIEW {} AS FROM {}", sql::quote_name(name), function));
  }

  const Budget& budget_;
  bool filters_only_ = false;
  sql::SpillFolder spill_folder_;
  sql::Disguises disguises_;
  std::list<SourceTable> tables_;
  std::optional<sql::Database> database_;
  std::optional<sql::Statement> statement_;
  RowShape shape_;
};

}  // namespace

std::unique_ptr<Steps> plan_query_steps(const StepsContext& context) {
  return std::make_unique<QuerySteps>(context);
}

}  // namespace dray
