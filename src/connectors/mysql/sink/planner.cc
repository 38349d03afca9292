#include "connectors/mysql/sink/planner.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <mysqld_error.h>

#include <algorithm>
#include <utility>

#include "connectors/mysql/dialect.h"
#include "connectors/mysql/options.h"
#include "connectors/mysql/sink/ledger.h"
#include "connectors/mysql/sink/mapping.h"
#include "connectors/mysql/sink/new_table.h"

namespace dray::mysql {
namespace {

// Below these, a swap's own statements take longer than it saves.
constexpr std::uint64_t kSmallInput = std::uint64_t{1} << 20;
constexpr std::uint64_t kFewRowsToDelete = 10'000;

// The server tracks each row of a transaction of under 25,000 for its replicas, and connections
// that insert near each other wait for the same pages.
constexpr std::uint64_t kLongestRun = std::uint64_t{16} << 20;

constexpr std::size_t kMostColumns = 1017;  // InnoDB's limit.

class Planner {
 public:
  explicit Planner(const Situation& situation)
      : now_(situation),
        session_(situation.session),
        method_(situation.options.choice(kMethod)),
        load_(choice_.load),
        plan_(choice_.plan) {}

  Choice choose() && {
    const std::uint64_t weight = now_.input.weight;
    large_ = method_ == "swap" || weight == 0 || weight >= kSmallInput;
    now_.existing ? use_table(*now_.existing) : create_table();
    load_.target = session_.table();
    load_.table = choice_.swaps ? StagingNames(session_, session_.id()).staging : load_.target;
    load_.max_packet = session_.max_packet();
    const std::string on_duplicate = now_.options.choice(kOnDuplicate);
    load_.on_duplicate = on_duplicate == "first"  ? Duplicates::first
                         : on_duplicate == "last" ? Duplicates::last
                                                  : Duplicates::reject;
    if (choice_.swaps && large_) defer_indexes();
    now_.lessons.quick_failed ? go_carefully() : go_quickly();
    load_.commits_runs = choice_.swaps && large_;
    if (load_.commits_runs) size_runs();
    return std::move(choice_);
  }

 private:
  [[noreturn]] void refuse(Code code, std::string problem, std::string hint) const {
    throw Error(code, session_.name(), std::move(problem), std::move(hint));
  }

  void create_table() {
    const std::size_t columns = now_.input.schema.size();
    if (columns == 0 || columns > kMostColumns) {
      refuse(
          columns == 0 ? Code::bad_input : Code::limit,
          fmt::format("a table has 1 to {} columns, and the input has {}", kMostColumns, columns),
          "give the columns with -r columns or --select");
    }
    // Neither table exists, but the server checks the privileges first.
    const StagingNames names(session_, session_.id());
    const unsigned error = session_.connection().error_of(
        fmt::format("RENAME TABLE {} TO {}", identifier(names.pending), identifier(names.done)));
    if (!now_.has_ledger || error == ER_TABLEACCESS_DENIED_ERROR) {
      refuse(Code::server, "the table does not exist, and the user may not create it",
             "grant SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER and DROP on the database");
    }
    large_ = large_ && columns < kMostColumns;  // A large load needs one more column.
    SinkInput named = now_.input;
    named.positional = false;
    adopt(in_dialect(design_table(named, now_.options.list(kPrimaryKey), now_.types_are_guessed,
                                  session_.kind()),
                     session_.kind()),
          named);
    plan_.notes.push_back("created the table " + session_.table());
    choice_.replaces = true;
    choice_.swaps = session_.kind() != ServerKind::other;
  }

  void use_table(const Table& table) {
    const std::string& engine = table.definition.engine;
    if (now_.mode == Mode::create) {
      refuse(Code::conflict, "the table exists", "use --mode append or --mode overwrite");
    }
    if (engine.empty()) refuse(Code::usage, "this is a view", "write to its table");
    if (engine != "InnoDB") {
      refuse(Code::usage, fmt::format("dray cannot roll back a table of the engine {}", engine),
             fmt::format("ALTER TABLE {} ENGINE=InnoDB", identifier(session_.table())));
    }
    adopt(table, now_.input);
    check_primary_key();
    const bool overwrites = now_.mode == Mode::overwrite;
    choice_.replaces = overwrites || !has_more_rows_than(session_, 0);
    choice_.swaps = chooses_swap();
    if (choice_.swaps) return;
    load_.keeps_old_rows = !overwrites;
    if (overwrites) refuse_cascades(session_);
    // Small jobs go in the job's order anyway, and need not ask.
    if (large_ || now_.lessons.quick_failed) triggers_ = find_triggers(session_);
    if (large_) require_room_in_transaction(session_, now_.input.weight);
  }

  void adopt(const Table& table, const SinkInput& input) {
    load_.columns = map_columns(input, table.columns, session_.name(), plan_);
    load_.definition = table.definition;
    for (const TableColumn& column : table.columns) {
      if (column.generated) load_.generated_columns.push_back(column.name);
      if (!column.auto_increment) continue;
      auto_increment_ = column.name;
      if (!find_column(load_.columns, column.name)) load_.generated_id = column.name;
    }
  }

  void check_primary_key() const {
    const std::vector<std::string> wanted = now_.options.list(kPrimaryKey);
    const auto matches = [&](const Index& index) {
      return index.is_unique() && std::ranges::is_permutation(index.columns, wanted, same_name);
    };
    if (wanted.empty() || std::ranges::any_of(load_.definition.indexes, matches)) return;
    refuse(Code::usage, fmt::format("the table has no unique key ({})", fmt::join(wanted, ", ")),
           "an existing table keeps its keys: leave primary_key out, or drop the table");
  }

  bool chooses_swap() {
    if (method_ == "transaction") return false;
    const bool forced = method_ == "swap";
    const bool worthwhile =
        large_ || (now_.mode == Mode::overwrite && has_more_rows_than(session_, kFewRowsToDelete));
    if (!forced && (!worthwhile || !choice_.replaces)) return false;
    const std::optional<std::string> obstacle = find_obstacle();
    if (!obstacle) return true;
    if (forced && now_.lessons.swap_obstacle.empty()) {
      refuse(Code::conflict, "the table cannot be swapped: " + *obstacle, "leave method out");
    }
    plan_.notes.push_back("used one transaction, as the table cannot be swapped: " + *obstacle);
    return false;
  }

  std::optional<std::string> find_obstacle() const {
    if (!now_.lessons.swap_obstacle.empty()) return now_.lessons.swap_obstacle;
    if (!choice_.replaces) return "it has rows";
    if (!now_.has_ledger) return "the user may not keep _dray_runs";
    return obstacle_to_swap(session_, load_.definition, now_.options.count(kConnections));
  }

  // Only the last ones, so that their order survives.
  void defer_indexes() {
    const Definition& definition = load_.definition;
    const auto can_wait = [&](const Index& index) {
      const bool needed_by_counter = !index.columns.empty() && index.columns[0] == auto_increment_;
      if (index.sort == Index::Sort::primary || needed_by_counter) return false;
      // An index can refuse rows: a careful pass needs such in place. Without a primary key, a
      // unique one holds the rows.
      if (now_.lessons.quick_failed) return !index.is_unique() && index.whole_columns;
      return !index.is_unique() || definition.primary_key() != nullptr;
    };
    const auto last_needed =
        std::find_if_not(definition.indexes.rbegin(), definition.indexes.rend(), can_wait);
    choice_.deferred.assign(last_needed.base(), definition.indexes.end());
  }

  // Whether a row's fate or values may depend on the rows before it, keys aside.
  bool order_matters() const {
    return (!load_.generated_id.empty() && !load_.first_id) || triggers_ == Triggers::some ||
           load_.definition.refers_to_itself;
  }

  void go_quickly() {
    const Definition& definition = load_.definition;
    const bool last = load_.on_duplicate == Duplicates::last;
    // Only in a staging table can no other client take an id.
    if (choice_.swaps && large_ && !load_.generated_id.empty() &&
        session_.connection().value("SELECT @@auto_increment_increment") == "1") {
      load_.first_id = std::max<std::uint64_t>(definition.counter, 1);
    }
    if (large_ && !order_matters()) {
      if (!load_.first_id) load_.sort_key = primary_key_positions();
      if (choice_.swaps) load_.connections = now_.options.count(kConnections);
    }
    load_.in_job_order = load_.sort_key.empty() && load_.connections == 1;
    if (load_.sort_key.empty()) {
      load_.settles_clashes =
          load_.in_job_order && !last && std::ranges::none_of(choice_.deferred, &Index::is_unique);
      return;
    }
    plan_.sort_key = load_.sort_key;
    plan_.reversed = last;
    const bool drops_twins = triggers_ == Triggers::none;  // A trigger could change the key.
    if (drops_twins) plan_.duplicates = load_.on_duplicate;
    // If bytes alone decide, the twins are gone, and a clash can only be with an existing row.
    load_.settles_clashes =
        drops_twins && std::ranges::count_if(definition.indexes, &Index::is_unique) == 1 &&
        definition.primary_key()->whole_columns &&
        std::ranges::all_of(load_.sort_key,
                            [&](std::size_t at) { return load_.columns[at].compares_bytes(); });
  }

  void go_carefully() {
    load_.pass = Pass::careful;
    load_.in_job_order = load_.settles_clashes = true;
    const bool has_keys = std::ranges::any_of(load_.definition.indexes, &Index::is_unique);
    if (load_.on_duplicate != Duplicates::last || !has_keys) return;
    if (load_.keeps_old_rows || order_matters() || !auto_increment_.empty() ||
        triggers_ == Triggers::hidden || now_.lessons.always_survey) {
      const std::optional<Losers>& losers = now_.lessons.losers;
      load_.pass = losers && losers->is_settled() ? Pass::final : Pass::survey;
    }
    plan_.reversed = load_.pass != Pass::final;
  }

  // Memory holds a run per connection, one that waits and one that is being gathered.
  void size_runs() {
    load_.run_bytes = std::min({kLongestRun, transaction_limit(session_).bytes / 4,
                                now_.memory / (load_.connections + 2),
                                now_.input.weight / load_.connections / 2});
  }

  // Empty unless the input holds the whole key.
  std::vector<std::size_t> primary_key_positions() const {
    const Index* key = load_.definition.primary_key();
    if (key == nullptr) return {};
    std::vector<std::size_t> positions;
    for (const std::string& name : key->columns) {
      const std::optional<std::size_t> found = find_column(load_.columns, name);
      if (!found) return {};
      positions.push_back(*found);
    }
    return positions;
  }

  const Situation& now_;
  Session& session_;
  std::string method_;
  Choice choice_;
  Load& load_;
  SinkPlan& plan_;
  bool large_ = false;
  Triggers triggers_ = Triggers::none;
  std::string auto_increment_;
};

}  // namespace

Choice choose(const Situation& situation) { return Planner(situation).choose(); }

}  // namespace dray::mysql
