#include "connectors/mysql/sink/planner.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <mysqld_error.h>

#include <algorithm>
#include <utility>

#include "connectors/mysql/dialect.h"
#include "connectors/mysql/options.h"
#include "connectors/mysql/sink/chunk_log.h"
#include "connectors/mysql/sink/ledger.h"
#include "connectors/mysql/sink/mapping.h"
#include "connectors/mysql/sink/new_table.h"
#include "connectors/mysql/sink/rights.h"
#include "connectors/mysql/sink/slice.h"
#include "connectors/mysql/sink/upsert.h"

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
    read_options();
    now_.existing ? use_table(*now_.existing) : create_table();
    if (choice_.swaps) load_.table = StagingNames(session_, session_.id()).staging;
    if (choice_.swaps && large_) defer_indexes();
    if (load_.upsert) {
      order_upsert();
    } else if (choice_.chunks) {
      order_chunks();
    } else {
      now_.lessons.quick_failed ? go_carefully() : go_quickly();
    }
    load_.commits_runs = choice_.swaps && large_;
    if (load_.commits_runs || choice_.chunks) size_runs();
    return std::move(choice_);
  }

 private:
  [[noreturn]] void refuse(Code code, std::string problem, std::string hint) const {
    throw Error(code, session_.name(), std::move(problem), std::move(hint));
  }

  void read_options() {
    const Options& options = now_.options;
    load_.table = load_.target = session_.table();
    load_.max_packet = session_.max_packet();
    load_.on_duplicate = duplicates_of(options);
    choice_.chunks = options.choice(kCommit) == "chunks";
    if (!choice_.chunks) return;
    load_.chunk_rows = options.count(kChunkRows);
    load_.pass = Pass::careful;  // What is committed cannot be started again.
    if (!now_.has_ledger) {
      refuse(Code::server, "commit=chunks needs the table _dray_runs",
             "grant SELECT, INSERT, UPDATE, DELETE and CREATE on it");
    }
    require_rights_on_own_table(session_, chunk_table_of(session_.id()), "commit=chunks");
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
    if (!now_.has_ledger || (error == ER_TABLEACCESS_DENIED_ERROR && !choice_.chunks)) {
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
    choice_.swaps = !choice_.chunks && session_.kind() != ServerKind::other;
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
    const bool overwrites = now_.mode == Mode::overwrite;
    choice_.replaces = overwrites ? !load_.slice : !has_more_rows_than(session_, 0);
    choice_.swaps = chooses_swap();
    if (choice_.swaps) return;
    require_rights_on_target(session_, load_, now_.mode);
    load_.keeps_old_rows = !overwrites || load_.slice;
    if (overwrites) refuse_cascades(session_);
    // Small appends go in the job's order anyway, and need not ask.
    if (large_ || now_.lessons.quick_failed || load_.upsert || choice_.chunks) {
      triggers_ = find_triggers(session_);
    }
    if (large_ && !choice_.chunks) require_room_in_transaction(session_, now_.input.weight);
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
    if (now_.existing) check_primary_key();
    if (now_.input.schema.empty()) {
      // An input without columns has no rows.
    } else if (now_.mode == Mode::upsert) {
      load_.upsert = choose_key(load_, now_.options.list(kPrimaryKey), session_.name());
      // A key with a NULL in it could never be found again.
      for (const std::size_t at : load_.upsert->key_columns) {
        plan_.columns[at].field.nullable = load_.columns[at].auto_increment;
      }
      can_insert_ = find_unfilled(table.columns, load_.columns) == nullptr;
    } else if (const TableColumn* unfilled = find_unfilled(table.columns, load_.columns)) {
      refuse(Code::bad_input,
             fmt::format("the input has no column {}, which is NOT NULL and has no default",
                         dray::quoted(unfilled->name)),
             "check the delimiter and the header, or add the column with --select");
    }
    if (now_.options.has(kSlice)) {
      load_.slice =
          plan_slice(session_, load_, table, now_.existing.has_value(), now_.options.text(kSlice));
      load_.slice->counts_each_statement = now_.lessons.rows_left_slice;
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
    if (method_ == "transaction" || choice_.chunks) return false;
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
    if (load_.slice) return "only a slice is replaced";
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
      if (now_.lessons.quick_failed || (load_.upsert && !upsert_sorts()))
        return !index.is_unique() && index.whole_columns;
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

  // Whether the key is the table's only unique one, and equal bytes are its only duplicates.
  bool sort_finds_twins(const Positions& key) const {
    const std::vector<Index>& indexes = load_.definition.indexes;
    return !key.empty() && std::ranges::count_if(indexes, &Index::is_unique) == 1 &&
           std::ranges::find_if(indexes, &Index::is_unique)->whole_columns &&
           std::ranges::all_of(key,
                               [&](std::size_t at) { return load_.columns[at].compares_bytes(); });
  }

  void sort_and_drop_twins(const Positions& key) {
    plan_.sort_key = load_.sort_key = key;
    plan_.duplicates = load_.on_duplicate;
    plan_.reversed = load_.on_duplicate == Duplicates::last;
  }

  bool upsert_sorts() const {
    return !now_.lessons.quick_failed && !order_matters() &&
           sort_finds_twins(load_.upsert->key_columns);
  }

  // The order follows from the definition alone, whichever the method.
  void order_upsert() {
    Upsert& upsert = *load_.upsert;
    const Index& first_key = *std::ranges::find_if(load_.definition.indexes, &Index::is_unique);
    // That statement tries an INSERT first, which fires triggers and uses up ids.
    upsert.in_one_statement = triggers_ == Triggers::none && can_insert_ &&
                              load_.generated_id.empty() && first_key.name == upsert.key.name;
    load_.settles_clashes = true;
    if (upsert_sorts()) {
      sort_and_drop_twins(upsert.key_columns);
      if (choice_.chunks || (choice_.swaps && large_)) use_all_connections();
      if (choice_.swaps && can_insert_) load_.upsert.reset();  // No row can meet another.
      return;
    }
    load_.in_job_order = true;
    load_.pass = Pass::careful;
    upsert.remembers_keys = SeenKeys::can_be_kept(session_.connection(), load_);
    if (upsert.remembers_keys) return;
    if (load_.on_duplicate != Duplicates::last) {
      refuse(Code::server,
             "to find repeated keys for this table, upsert needs the CREATE TEMPORARY TABLES "
             "privilege",
             "have it granted, or leave on_duplicate out");
    }
    plan_.notes.emplace_back(
        "without the CREATE TEMPORARY TABLES privilege, superseded rows count as written");
  }

  // Chunks go in parallel only if no row's fate can depend on a row of another chunk.
  void order_chunks() {
    const std::vector<Index>& indexes = load_.definition.indexes;
    const auto can_clash = [&](const Index& index) {
      return index.is_unique() && std::ranges::count(index.columns, load_.generated_id) == 0;
    };
    const auto key = std::ranges::find_if(indexes, can_clash);
    load_.settles_clashes = load_.keeps_old_rows = true;
    if (key == indexes.end() && !order_matters()) return use_all_connections();
    if (!order_matters() && sort_finds_twins(positions_of(*key, load_.columns))) {
      sort_and_drop_twins(positions_of(*key, load_.columns));
      return use_all_connections();
    }
    load_.in_job_order = true;
    if (key != indexes.end() && load_.on_duplicate == Duplicates::last) {
      refuse(Code::usage,
             "with this table's keys, commit=chunks may commit a row before it meets a later one",
             "use --mode upsert, or leave out on_duplicate=last or commit");
    }
  }

  void use_all_connections() { load_.connections = now_.options.count(kConnections); }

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
      if (choice_.swaps) use_all_connections();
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
    load_.settles_clashes = drops_twins && sort_finds_twins(load_.sort_key);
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
                                now_.memory / (load_.connections + 2)});
    // So that every connection has work.
    const std::uint64_t share = now_.input.weight / load_.connections / 2;
    if (!choice_.chunks || share >= kSmallInput) load_.run_bytes = std::min(load_.run_bytes, share);
  }

  Positions primary_key_positions() const {
    const Index* key = load_.definition.primary_key();
    return key == nullptr ? Positions() : positions_of(*key, load_.columns);
  }

  const Situation& now_;
  Session& session_;
  std::string method_;
  Choice choice_;
  Load& load_;
  SinkPlan& plan_;
  bool large_ = false;
  bool can_insert_ = true;
  Triggers triggers_ = Triggers::none;
  std::string auto_increment_;
};

}  // namespace

void check_write_options(const Options& options, Mode mode) {
  const auto refuse = [](const Option& option, const char* problem, const char* hint) {
    throw Error(Code::usage, fmt::format("option {}", option.name), problem, hint);
  };
  if (options.has(kSlice) && mode != Mode::overwrite) {
    refuse(kSlice, "it says what an overwrite replaces", "add --mode overwrite");
  }
  if (options.choice(kCommit) != "chunks") {
    if (options.has(kChunkRows)) refuse(kChunkRows, "it sizes chunks", "add -w commit=chunks");
    return;
  }
  if (mode != Mode::append && mode != Mode::upsert) {
    refuse(kCommit, "only append and upsert can commit in chunks",
           "leave it out: readers then see the old rows or the new, and never a part");
  }
  if (options.choice(kMethod) != "auto") {
    refuse(kMethod, "commit=chunks is a method of its own", "leave one of them out");
  }
  if (options.count(kChunkRows) == 0) refuse(kChunkRows, "it must be more than 0", "");
}

Duplicates duplicates_of(const Options& options) {
  if (!options.has(kOnDuplicate)) {
    return mode_of(options, Mode::append) == Mode::upsert ? Duplicates::last : Duplicates::reject;
  }
  const std::string chosen = options.choice(kOnDuplicate);
  if (chosen == "reject") return Duplicates::reject;
  return chosen == "first" ? Duplicates::first : Duplicates::last;
}

Choice choose(const Situation& situation) { return Planner(situation).choose(); }

}  // namespace dray::mysql
