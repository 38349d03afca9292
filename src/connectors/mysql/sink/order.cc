#include "connectors/mysql/sink/order.h"

#include <algorithm>
#include <utility>

#include "connectors/mysql/options.h"
#include "connectors/mysql/sink/mapping.h"
#include "connectors/mysql/sink/upsert.h"

namespace dray::mysql {
namespace {

// The server tracks each row of a transaction of under 25,000 for its replicas, and connections
// that insert near each other wait for the same pages.
constexpr std::uint64_t kLongestRun = std::uint64_t{16} << 20;

constexpr std::uint64_t kSmallestChunk = std::uint64_t{1} << 20;

class Orderer {
 public:
  Orderer(const Situation& situation, const Findings& findings, Choice& choice)
      : now_(situation),
        found_(findings),
        session_(situation.session),
        choice_(choice),
        load_(choice.load),
        plan_(choice.plan) {}

  void choose() {
    if (choice_.swaps && found_.large) defer_indexes();
    if (load_.upsert && now_.mode == Mode::overwrite) {
      order_merge();
    } else if (load_.upsert) {
      order_upsert();
    } else if (choice_.chunks) {
      order_chunks();
    } else {
      now_.lessons.quick_failed ? go_carefully() : go_quickly();
    }
    load_.commits_runs = choice_.swaps && found_.large;
    if (load_.commits_runs || choice_.chunks) size_runs();
  }

 private:
  [[noreturn]] void refuse(Code code, std::string problem, std::string hint) const {
    throw Error(code, session_.name(), std::move(problem), std::move(hint));
  }

  // Only the last ones, so that their order survives.
  void defer_indexes() {
    const Definition& definition = load_.definition;
    const auto can_wait = [&](const Index& index) {
      const bool needed_by_counter =
          !index.columns.empty() && index.columns[0] == found_.auto_increment;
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
    return (!load_.generated_id.empty() && !load_.first_id) || found_.triggers == Triggers::some ||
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
    upsert.in_one_statement = found_.triggers == Triggers::none && found_.can_insert &&
                              load_.generated_id.empty() && first_key.name == upsert.key.name;
    load_.settles_clashes = true;
    if (upsert_sorts()) {
      sort_and_drop_twins(upsert.key_columns);
      if (choice_.chunks || (choice_.swaps && found_.large)) use_all_connections();
      if (choice_.swaps && found_.can_insert) load_.upsert.reset();  // No row can meet another.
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

  // A row may have to wait for others, so the one that is to win must come first.
  void order_merge() {
    load_.pass = Pass::careful;
    load_.in_job_order = load_.settles_clashes = true;
    plan_.reversed = load_.on_duplicate == Duplicates::last;
    if (plan_.reversed) load_.on_duplicate = Duplicates::first;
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
    if (choice_.swaps && found_.large && !load_.generated_id.empty() &&
        session_.connection().value("SELECT @@auto_increment_increment") == "1") {
      load_.first_id = std::max<std::uint64_t>(definition.counter, 1);
    }
    if (found_.large && !order_matters()) {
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
    const bool drops_twins = found_.triggers == Triggers::none;  // A trigger could change the key.
    if (drops_twins) plan_.duplicates = load_.on_duplicate;
    // If bytes alone decide, the twins are gone, and a clash can only be with an existing row.
    load_.settles_clashes = drops_twins && sort_finds_twins(load_.sort_key);
  }

  void go_carefully() {
    load_.pass = Pass::careful;
    load_.in_job_order = load_.settles_clashes = true;
    const bool has_keys = std::ranges::any_of(load_.definition.indexes, &Index::is_unique);
    if (load_.on_duplicate != Duplicates::last || !has_keys) return;
    if (load_.keeps_old_rows || order_matters() || !found_.auto_increment.empty() ||
        found_.triggers == Triggers::hidden || now_.lessons.always_survey) {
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
    if (!choice_.chunks || share >= kSmallestChunk)
      load_.run_bytes = std::min(load_.run_bytes, share);
  }

  Positions primary_key_positions() const {
    const Index* key = load_.definition.primary_key();
    return key == nullptr ? Positions() : positions_of(*key, load_.columns);
  }

  const Situation& now_;
  const Findings& found_;
  Session& session_;
  Choice& choice_;
  Load& load_;
  SinkPlan& plan_;
};

}  // namespace

void choose_order(const Situation& situation, const Findings& findings, Choice& choice) {
  Orderer(situation, findings, choice).choose();
}

}  // namespace dray::mysql
