#include "connectors/mysql/sink/sink.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "connectors/mysql/options.h"
#include "connectors/mysql/sink/checks.h"
#include "connectors/mysql/sink/method.h"
#include "connectors/mysql/sink/planner.h"
#include "connectors/mysql/sink/writer.h"
#include "dray/text.h"

namespace dray::mysql {
namespace {

SslMode ssl_mode_of(const Options& options) {
  if (options.has(kSslCa) && !options.has(kSslMode)) return SslMode::verify_ca;
  const std::vector<std::string> names = split_list(kSslMode.choices, '|');
  const auto mode =
      static_cast<SslMode>(std::ranges::find(names, options.choice(kSslMode)) - names.begin());
  if (options.has(kSslCa) && mode < SslMode::verify_ca) {
    throw Error(Code::usage, "option ssl_ca", "this ssl_mode checks no certificate",
                "use ssl_mode=VERIFY_CA or VERIFY_IDENTITY");
  }
  return mode;
}

TableUrl url_of(const Endpoint& endpoint) {
  const Options& options = endpoint.options;
  if (options.count(kConnections) == 0) {
    throw Error(Code::usage, "option connections", "dray needs at least 1");
  }
  TableUrl url = parse_url(endpoint.url);
  url.login.ssl_mode = ssl_mode_of(options);
  url.login.ssl_ca = options.text(kSslCa);
  if (options.has(kPasswordFile)) url.login.password = read_password(options.text(kPasswordFile));
  complete_account(url.login);
  return url;
}

class TableSink final : public Sink {
 public:
  TableSink(const Endpoint& target, const Settings& settings)
      : options_(target.options),
        settings_(settings),
        mode_(mode_of(options_, Mode::append)),
        session_(url_of(target), settings.lock_timeout),
        ledger_(session_) {}

  std::string name() const override { return session_.name(); }
  Mode mode() const override { return mode_; }

  Schema columns() const override {
    Schema schema;
    for (const TableColumn& column : read_columns(session_)) {
      schema.push_back({column.name, column.type});
    }
    return schema;
  }

  std::vector<RunRecord> lock() override {
    session_.lock();
    const std::vector<Ledger::Entry> entries = ledger_.settle();
    bool replaced = !entries.empty() && !holds_data();
    std::vector<RunRecord> runs(entries.size());
    for (std::size_t at = entries.size(); at-- > 0;) {
      runs[at] = entries[at].run;
      runs[at].replaced = replaced;
      replaced = replaced || entries[at].replaces;
    }
    return runs;
  }

  SinkNeeds needs(const std::string& source_format) override {
    types_are_guessed_ = source_format != "parquet" && source_format != "arrow";
    return {.types = !table().has_value(), .replay = true};
  }

  SinkPlan plan(const SinkInput& input) override {
    has_ledger_ = ledger_.usable();
    choice_ = choose({session_, options_, input, table(), lessons_, settings_.memory, mode_,
                      has_ledger_, types_are_guessed_});
    checks_.emplace(session_.connection(), choice_.load.columns, session_.max_packet());
    const Run run{session_,        has_ledger_ ? &ledger_ : nullptr,
                  choice_.load,    lessons_,
                  mode_,           table().has_value(),
                  choice_.replaces};
    method_ = choice_.swaps ? swap_method(run, choice_.deferred) : transaction_method(run);
    SinkPlan plan = choice_.plan;
    method_->describe(plan);
    if (!has_ledger_) {
      plan.notes.emplace_back(
          "the user may not keep _dray_runs, so running this again would add the rows again");
    }
    return plan;
  }

  void begin(const RunRecord& run) override {
    if (has_ledger_) {
      ledger_.create_if_missing();
    } else if (!run.run_id.empty()) {
      throw Error(Code::server, name(), "run_id needs the table _dray_runs",
                  "grant SELECT, INSERT, UPDATE, DELETE and CREATE on it");
    }
    method_->begin(run);
  }

  void check(const Batch& batch, std::vector<Fault>& faults) const override {
    checks_->check(batch, faults);
  }

  std::unique_ptr<Writer> open(const Attempt& attempt) override {
    if (choice_.load.pass == Pass::survey) lessons_.losers.emplace(settings_);
    if (choice_.load.pass == Pass::final) lessons_.losers->put_all_back();
    return open_writer(session_, choice_.load, lessons_, attempt,
                       [this] { method_->before_first_row(); });
  }

  void prepare(const std::vector<Receipt>& receipts) override {
    std::uint64_t rows = 0;
    for (const Receipt& receipt : receipts) rows += receipt.rows_written;
    method_->prepare(rows);
  }

  void publish() override { method_->publish(); }

  void finish(const RunRecord& run, bool keep_record) override {
    const Uninterrupted uninterrupted(session_);
    session_.reset();
    ledger_.finish(run, keep_record);
  }

  void abort() override {
    const Uninterrupted uninterrupted(session_);
    session_.reset();
    ledger_.settle();
    table_.reset();
  }

  bool holds_data() override { return table() && has_more_rows_than(session_, 0); }

  std::vector<RunRecord> unfinished() override {
    std::vector<RunRecord> runs;
    for (Ledger::Entry& entry : ledger_.unfinished()) runs.push_back(std::move(entry.run));
    return runs;
  }

  // The rows of a transaction can only come through its own connection.
  std::string state() const override {
    throw Error(Code::usage, name(),
                "a MySQL target is written by the process that planned the job");
  }

 private:
  // First read under the lock, if the run takes it.
  const std::optional<Table>& table() {
    if (!table_) table_ = read_table(session_);
    return *table_;
  }

  Options options_;
  Settings settings_;
  Mode mode_;
  mutable Session session_;
  Ledger ledger_;
  std::optional<std::optional<Table>> table_;
  bool types_are_guessed_ = true;
  bool has_ledger_ = false;
  Lessons lessons_;
  Choice choice_;
  std::optional<Checks> checks_;
  std::unique_ptr<Method> method_;
};

}  // namespace

std::unique_ptr<Sink> open_sink(const Endpoint& target, const SinkContext& context) {
  return std::make_unique<TableSink>(target, context.settings);
}

}  // namespace dray::mysql
