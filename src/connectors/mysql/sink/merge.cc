#include "connectors/mysql/sink/merge.h"

#include <mysqld_error.h>

#include <algorithm>
#include <utility>

#include "connectors/mysql/catalog.h"
#include "connectors/mysql/options.h"
#include "connectors/mysql/sink/children.h"
#include "connectors/mysql/sink/mapping.h"
#include "connectors/mysql/sink/rights.h"
#include "connectors/mysql/sink/sender.h"

namespace dray::mysql {
namespace {

// The key that a child refers to, if the input has it: that one must not change.
std::vector<std::string> preferred_key(const Options& options, const Load& load) {
  if (options.has(kPrimaryKey)) return options.list(kPrimaryKey);
  for (const Index& index : load.definition.indexes) {
    if (index.is_unique() && !positions_of(index, load.columns).empty() &&
        std::ranges::count(load.children.keys, index.columns, &ForeignKey::parent_columns) > 0) {
      return index.columns;
    }
  }
  return {};
}

// As in a new row; but a column of a unique key is part of what the row is known by.
std::vector<std::string> columns_to_reset(const std::vector<TableColumn>& table, const Load& load) {
  std::vector<std::string> names;
  for (const TableColumn& column : table) {
    const auto holds_it = [&](const Index& index) {
      return index.is_unique() && std::ranges::count(index.columns, column.name) > 0;
    };
    if (!column.generated && !column.auto_increment && !find_column(load.columns, column.name) &&
        std::ranges::none_of(load.definition.indexes, holds_it)) {
      names.push_back(column.name);
    }
  }
  return names;
}

bool may_pass_later(const Refusal& refusal) {
  if (refusal.cause == Refusal::Cause::clash) return true;
  const unsigned number = refusal.error ? refusal.error->number() : 0;
  return number == ER_NO_REFERENCED_ROW || number == ER_NO_REFERENCED_ROW_2 ||
         number == ER_ROW_IS_REFERENCED || number == ER_ROW_IS_REFERENCED_2;
}

// The keys of rows that wait are among the seen ones already.
Load for_waiting_rows(Load load) {
  load.upsert->remembers_keys = false;
  if (load.slice) load.slice->judge_columns.clear();
  return load;
}

class MergeWriter final : public Writer {
 public:
  MergeWriter(const Run& run, Attempt attempt, std::function<void()> before_first_row,
              std::function<void()> remove_leftovers)
      : run_(run),
        attempt_(std::move(attempt)),
        before_first_row_(std::move(before_first_row)),
        remove_leftovers_(std::move(remove_leftovers)),
        retry_load_(for_waiting_rows(run.load)),
        sender_(run.session.connection(), run.load, run.lessons) {}

  void write(Batch batch) override {
    before_first_row_();
    run_.rate.pace(std::move(batch), [this](const Batch& piece) { send(piece); });
  }

  Receipt finish() override {
    if (!waiting_.empty()) retry_while_any_passes(false);
    if (!waiting_.empty()) remove_leftovers_();
    if (!waiting_.empty()) retry_while_any_passes(false);
    if (!waiting_.empty()) retry_while_any_passes(true);
    return {.rows_written = outcome_.written, .rows_superseded = outcome_.superseded};
  }

 private:
  void send(const Batch& batch) {
    const WireRows rows(batch);
    RowList waits;
    sender_.send(rows, outcome_, [&](std::size_t row, const Refusal& why, bool rejected) {
      if (may_pass_later(why)) {
        sender_.inserter().seen_keys().add(rows, row, row + 1);
        waits.push_back(static_cast<std::uint32_t>(row));
      } else if (rejected) {
        attempt_.reject(reject_of(run_.load, batch, row, why));
      }
    });
    if (waits.empty()) return;
    waiting_bytes_ += waiting_.emplace_back(take(batch, waits)).bytes();
    if (waiting_bytes_ <= run_.settings.memory / 2) return;
    throw Error(Code::limit, run_.session.name(),
                "too many rows wait for a parent or for a unique value that another row holds",
                "put parents before their children with --order-by, or raise memory");
  }

  void retry_while_any_passes(bool is_last_chance) {
    Sender sender(run_.session.connection(), retry_load_, run_.lessons);
    for (bool any_passed = true; any_passed;) {
      const std::uint64_t before = outcome_.written;
      // Each round goes the other way, so a chain in either order takes no more than two.
      std::ranges::reverse(waiting_);
      for (Batch& batch : waiting_) batch = retry(sender, batch, is_last_chance);
      std::erase_if(waiting_, [](const Batch& batch) { return batch.rows() == 0; });
      any_passed = outcome_.written > before;
    }
  }

  // Returns the rows that still wait.
  Batch retry(Sender& sender, const Batch& forwards, bool is_last_chance) {
    RowList order(forwards.rows());
    for (std::uint32_t at = 0; at < order.size(); ++at) order[order.size() - 1 - at] = at;
    const Batch batch = take(forwards, order);
    const WireRows rows(batch);
    RowList waits;
    sender.send(rows, outcome_, [&](std::size_t row, const Refusal& why, bool /*rejected*/) {
      if (may_pass_later(why) && !is_last_chance) {
        waits.push_back(static_cast<std::uint32_t>(row));
        return;
      }
      attempt_.reject(reject_of(run_.load, batch, row, why));
      sender_.inserter().seen_keys().remove(rows, row);  // The old row of its key is to go.
    });
    return take(batch, waits);
  }

  const Run& run_;
  Attempt attempt_;
  std::function<void()> before_first_row_;
  std::function<void()> remove_leftovers_;
  Load retry_load_;
  Sender sender_;
  Outcome outcome_;
  std::vector<Batch> waiting_;
  std::size_t waiting_bytes_ = 0;
};

}  // namespace

void plan_merge(Session& session, const Options& options, const std::vector<TableColumn>& table,
                const Lessons& lessons, Load& load) {
  const bool is_parent = has_rows(session, load.children);
  if (!is_parent && !load.definition.refers_to_itself && !lessons.cannot_delete) return;
  try {
    load.upsert = choose_key(load, preferred_key(options, load), session.name(), "that");
    load.upsert->remembers_keys = true;
    load.upsert->reset = columns_to_reset(table, load);
    require_rights_on_target(session, load, "that");
    if (SeenKeys::can_be_kept(session.connection(), load)) return;
    throw Error(Code::server, session.name(), "that needs the CREATE TEMPORARY TABLES privilege",
                "have it granted");
  } catch (const Error& obstacle) {
    if (obstacle.transient()) throw;
    load.upsert.reset();
    const std::string otherwise =
        "; dray could update the rows that stay, but " + obstacle.problem();
    if (const std::optional<Error>& failure = lessons.cannot_delete) {
      throw Error(Code::conflict, session.name(), failure->problem() + otherwise, failure->hint());
    }
    if (is_parent && !load.slice && !load.cascades) {
      throw Error(Code::conflict, session.name(), "other tables refer to its rows" + otherwise,
                  obstacle.hint());
    }
  }
}

std::unique_ptr<Writer> open_merge_writer(const Run& run, const Attempt& attempt,
                                          std::function<void()> before_first_row,
                                          std::function<void()> remove_leftovers) {
  return std::make_unique<MergeWriter>(run, attempt, std::move(before_first_row),
                                       std::move(remove_leftovers));
}

}  // namespace dray::mysql
