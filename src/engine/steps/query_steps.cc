#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <list>
#include <thread>

#include "engine/job_options.h"
#include "engine/read_ahead.h"
#include "engine/scan.h"
#include "engine/sql/spill_folder.h"
#include "engine/steps/clauses.h"
#include "engine/steps/steps.h"

namespace dray {
namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20;
// Below this for each thread, DuckDB fails instead of spilling.
constexpr std::size_t kLeastPerThread = 48 * kMiB;
constexpr std::size_t kTypicalValueBytes = 12;
constexpr const char* kResultName = "the query's result";

using Words = std::initializer_list<std::string_view>;

// Whether the result may depend on the order in which threads happen to see the rows.
bool depends_on_order(sql::Tokens tokens, bool is_free_form) {
  const Words functions = {"first",
                           "last",
                           "any_value",
                           "arbitrary",
                           "list",
                           "array_agg",
                           "string_agg",
                           "group_concat",
                           "listagg",
                           "mode",
                           "arg_min",
                           "arg_max",
                           "argmin",
                           "argmax",
                           "min_by",
                           "max_by",
                           "json_group_array",
                           "json_group_object"};
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (tokens[i + 1].is("(") && sql::mentions(tokens.subspan(i, 1), functions)) return true;
    if (tokens[i].is("distinct") && tokens[i + 1].is("on")) return true;
  }
  return sql::mentions(tokens, Words{"over"}) ||
         (is_free_form &&
          sql::mentions(tokens, Words{"limit", "offset", "fetch", "asof", "positional"}));
}

class ResultOrigin final : public Origin {
 public:
  Location locate(std::uint64_t record) const override { return {kResultName, record + 1}; }
};

// One source as a table. A query may scan it several times, and its rows count once.
class SourceTable {
 public:
  SourceTable(TypedSource& source, const Budget& budget, bool is_input)
      : source_(source), budget_(budget), is_input_(is_input) {}

  void count_into(Tally& tally) { tally_ = &tally; }

  sql::Table::Scan scan(const std::vector<std::size_t>& requested) {
    std::vector<bool> wanted(source_.schema().size());
    for (const std::size_t column : requested) wanted.at(column) = true;
    const std::vector<std::size_t> columns = positions_of(wanted);
    const auto give_types = [this, requested, columns](Parcel& parcel) {
      const std::vector<Column> read = std::exchange(parcel.batch.columns, {});
      for (const std::size_t column : requested) {
        const auto at = std::ranges::lower_bound(columns, column) - columns.begin();
        parcel.batch.columns.push_back(source_.typed(column, read[at]));
      }
    };
    auto pass = std::make_shared<Pass>(then(source_.read(columns), give_types), budget_);
    return [this, pass]() -> std::optional<Batch> {
      const std::scoped_lock lock(pass->mutex);
      std::optional<Parcel> parcel = pass->parcels.next();
      if (!parcel) return std::nullopt;
      count(*parcel, pass->rows += parcel->rows_read);
      parcel->batch.origin = nullptr;
      return std::move(parcel->batch);
    };
  }

 private:
  struct Pass {
    Pass(Units units, const Budget& budget)
        : parcels(std::move(units), budget.job.threads, budget.read_ahead) {}

    std::mutex mutex;
    std::uint64_t rows = 0;
    ReadAhead parcels;
  };

  void count(Parcel& parcel, std::uint64_t rows_of_pass) {
    const std::scoped_lock lock(mutex_);
    const std::uint64_t new_rows = rows_of_pass - std::min(rows_, rows_of_pass);
    rows_ += new_rows;
    parcel.rows_read = is_input_ ? new_rows : 0;
    if (parcel.rows_read == 0) parcel.weight = 0;
    std::erase_if(parcel.rejections,
                  [&](const Rejection& rejection) { return rejection.reject.place < unseen_; });
    for (const Rejection& rejection : parcel.rejections) {
      unseen_ = std::max(unseen_, rejection.reject.place + 1);
    }
    tally_->count(parcel);
  }

  TypedSource& source_;
  const Budget& budget_;
  bool is_input_;
  Tally* tally_ = nullptr;
  std::mutex mutex_;
  std::uint64_t rows_ = 0;
  Place unseen_ = 0;
};

class QuerySteps final : public Steps {
 public:
  explicit QuerySteps(const StepsContext& context)
      : budget_(context.budget), spill_folder_(budget_.job.temp_dir) {
    const Options& options = context.options;
    const bool free_form = options.has(kSql);
    std::string query = free_form ? text_of(options, kSql) : query_of_clauses(options);
    const std::vector<sql::Token> tokens = sql::tokenize(query, "sql");
    filters_only_ = context.others.empty() &&
                    !sql::mentions(tokens, Words{"group", "count", "sum", "avg", "min", "max"});

    // A third is left for what DuckDB allocates beside its buffers.
    const std::size_t memory = std::max(context.memory / 3 * 2, kLeastPerThread);
    const std::size_t threads = depends_on_order(tokens, free_form)
                                    ? 1
                                    : std::min(budget_.job.threads, memory / kLeastPerThread);
    database_.emplace(threads, memory, spill_folder_.path());
    add_table("input", context.input, used_columns(options, context.input.schema()));
    for (auto& [name, source] : context.others) {
      add_table(name, source, std::vector(source.schema().size(), true));
    }
    const std::string where = clause_names(options);
    statement_.emplace(*database_, query, where, disguises_);
    if (!free_form && (options.has(kOrderBy) || options.has(kLimit))) {
      query += ordering(options, statement_->schema().size(), groups(tokens));
      statement_.emplace(*database_, query, where, disguises_);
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

  static std::string text_of(const Options& options, const Option& option) {
    const std::string text = options.text(option);
    return sql::text_of(sql::tokenize(text, option.name));
  }

  static std::string query_of_clauses(const Options& options) {
    std::string select = "*";
    if (options.has(kSelect)) {
      select = text_of(options, kSelect);
    } else if (options.has(kGroupBy)) {
      select = text_of(options, kGroupBy);
    }
    std::string query = fmt::format("SELECT {} FROM input", select);
    if (options.has(kWhere)) query += fmt::format(" WHERE ({})", text_of(options, kWhere));
    if (options.has(kGroupBy)) query += " GROUP BY " + text_of(options, kGroupBy);
    return query;
  }

  static bool groups(sql::Tokens tokens) {
    return sql::mentions(tokens, Words{"group", "distinct"});
  }

  // Groups have no input order, so the result's own columns break ties.
  static std::string ordering(const Options& options, std::size_t columns, bool grouped) {
    std::string clauses;
    if (options.has(kOrderBy) || grouped) {
      clauses = options.has(kOrderBy) ? text_of(options, kOrderBy) : "1";
      const bool by_all = sql::tokenize(clauses, kOrderBy.name)[0].is("all");
      for (std::size_t i = 1; i <= columns && !by_all; ++i) clauses += fmt::format(", {}", i);
      clauses.insert(0, " ORDER BY ");
    }
    if (options.has(kLimit)) clauses += fmt::format(" LIMIT {}", options.count(kLimit));
    return clauses;
  }

  static std::vector<bool> used_columns(const Options& options, const Schema& schema) {
    const bool selects_all = !options.has(kSelect) && !options.has(kGroupBy);
    std::vector<bool> used(schema.size(), selects_all);
    for (const Option* clause : {&kWhere, &kSelect, &kGroupBy, &kOrderBy}) {
      const std::string text = options.text(*clause);
      if (options.has(*clause)) sql::mark_used(sql::tokenize(text, clause->name), schema, used);
    }
    return used;
  }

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
