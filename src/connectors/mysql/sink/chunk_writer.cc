#include "connectors/mysql/sink/chunk_writer.h"

#include <fmt/format.h>
#include <mysqld_error.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

#include "connectors/mysql/catalog.h"
#include "connectors/mysql/sink/batch_spool.h"
#include "connectors/mysql/sink/chunk_log.h"
#include "connectors/mysql/sink/pool.h"
#include "connectors/mysql/sink/writer.h"
#include "dray/text.h"
#include "dray/workers.h"

namespace dray::mysql {
namespace {

// After so many, the error goes to the engine, which has its own patience.
constexpr int kMostDeadlocks = 10;
constexpr int kMostTimeouts = 3;
constexpr std::chrono::milliseconds kPauseStep{20};

using Chunk = std::vector<Batch>;

// Without gap locks, chunks that lie side by side neither wait for each other nor deadlock. A
// server that logs statements needs them.
void avoid_gap_locks(Connection& connection) {
  if (connection.value("SELECT @@binlog_format") == "STATEMENT") return;
  connection.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
}

class ChunkWriter final : public Writer {
 public:
  ChunkWriter(const Run& run, Attempt attempt, std::string chunk_table)
      : run_(run),
        load_(run.load),
        attempt_(std::move(attempt)),
        chunk_table_(std::move(chunk_table)),
        definition_(run.target_exists
                        ? load_.definition.clauses
                        : read_definition(run.session.connection(), load_.target).clauses),
        committed_(run.session.connection(), chunk_table_, run.settings.memory),
        held_(run.settings.temp_dir),
        pool_(run.session, load_, run.lessons,
              [this](Connection& connection) {
                run_.ledger->enlist(connection, ++enlisted_);
                avoid_gap_locks(connection);
              }),
        workers_(load_.connections, load_.connections + 1) {
    avoid_gap_locks(run.session.connection());
    run.session.connection().execute("COMMIT");
  }

  ~ChunkWriter() override { abandoned_ = true; }

  void write(Batch batch) override {
    if (!committed_.is_empty()) batch = skip_committed(batch);
    if (committed_.is_full()) {
      go_on_with_other_input(
          {Code::limit, run_.session.name(),
           "the rows differ from those of the interrupted run, or come in another order, and "
           "there are too many to compare",
           "raise memory"});
    }
    if (committed_.missing() > 0) {
      if (batch.rows() > 0) held_.add(batch);
      return;
    }
    held_.drain([this](Batch held) { add(std::move(held)); });
    if (batch.rows() > 0) add(std::move(batch));
  }

  Receipt finish() override {
    if (committed_.missing() > 0) {
      go_on_with_other_input(
          {Code::conflict, run_.session.name(),
           fmt::format("the input has changed: it lacks {} that an interrupted run of this "
                       "job committed",
                       counted(committed_.missing(), "row")),
           "restore the input; or give that run up with dray clean, and see to its rows"});
    }
    submit_chunk();
    workers_.drain();
    pool_.use_for_rows(false);
    return receipt_;
  }

 private:
  // An upsert may write a row again. Its old records then no longer say what the table holds.
  void go_on_with_other_input(const Error& otherwise) {
    if (run_.mode != Mode::upsert) throw Error(otherwise);
    committed_.forget();
    held_.drain([this](Batch held) { add(std::move(held)); });
  }

  // Counts the rows that an earlier try dealt with, and returns the others.
  Batch skip_committed(const Batch& batch) {
    const WireRows rows(batch);
    Bytes scratch;
    RowList fresh;
    RowList written;
    for (std::uint32_t row = 0; row < batch.rows(); ++row) {
      auto verdict = committed_.take(digest_of_row(rows.encode_row(row, scratch)));
      if (!verdict) {
        fresh.push_back(row);
      } else if (verdict->fate == Fate::written) {
        written.push_back(row);
      } else if (verdict->fate == Fate::superseded) {
        ++receipt_.rows_superseded;
      } else {
        verdict->reject.place = batch.places[row];
        attempt_.reject(std::move(verdict->reject));
      }
    }
    receipt_.rows_written += written.size();
    if (!written.empty() && load_.upsert && load_.upsert->remembers_keys) {
      recall_keys(take(batch, written));
    }
    return take(batch, fresh);
  }

  void recall_keys(const Batch& written) {
    pool_.with_sender([&](Sender& sender) {
      const std::uint64_t replaced =
          sender.inserter().seen_keys().add(WireRows(written), 0, written.rows());
      sender.connection().execute("COMMIT");
      receipt_.rows_written -= replaced;
      receipt_.rows_superseded += replaced;
    });
  }

  void add(Batch batch) {
    if (!std::exchange(sending_, true)) pool_.use_for_rows(true);
    run_.rate.pace(std::move(batch), [this](const Batch& piece) {
      for (std::size_t begin = 0; begin < piece.rows();) {
        const std::size_t count = std::min(piece.rows() - begin, load_.chunk_rows - chunk_rows_);
        chunk_bytes_ += chunk_.emplace_back(rows_between(piece, begin, begin + count)).bytes();
        chunk_rows_ += count;
        begin += count;
        if (chunk_rows_ == load_.chunk_rows || chunk_bytes_ >= load_.run_bytes) submit_chunk();
      }
      // The wait for the next piece must not fall within a transaction.
      if (run_.rate.is_set()) submit_chunk();
    });
  }

  void submit_chunk() {
    if (chunk_.empty()) return;
    chunk_rows_ = chunk_bytes_ = 0;
    // The server's next id must lie past those of all the rows before, and of none after.
    const bool alone = std::ranges::any_of(chunk_, [&](const Batch& batch) {
      return !load_.in_job_order && asks_for_ids(load_, batch);
    });
    if (alone) workers_.drain();
    workers_.submit([this, chunk = std::exchange(chunk_, {})]() -> Workers::Step {
      return [this, outcome = commit(chunk)] {
        receipt_.rows_written += outcome.written;
        receipt_.rows_superseded += outcome.superseded;
      };
    });
    if (alone) workers_.drain();
  }

  // On a connection's thread, as are the functions below.
  Outcome commit(const Chunk& chunk) {
    Outcome outcome;
    pool_.with_sender([&](Sender& sender) {
      try {
        outcome = commit_patiently(sender, chunk);
      } catch (...) {
        abandoned_ = true;
        // Other connections may be waiting for this one's rows.
        if (!sender.connection().lost()) sender.connection().error_of("ROLLBACK");
        throw;
      }
    });
    return outcome;
  }

  Outcome commit_patiently(Sender& sender, const Chunk& chunk) {
    Connection& connection = sender.connection();
    for (int deadlocks = 0, timeouts = 0; !abandoned_;) {
      Outcome outcome;
      std::vector<Reject> rejects;
      try {
        fill_transaction(sender, chunk, outcome, rejects);
      } catch (const ServerError& error) {
        const bool repeats =
            error.number() == ER_LOCK_DEADLOCK
                ? ++deadlocks < kMostDeadlocks
                : error.number() == ER_LOCK_WAIT_TIMEOUT && ++timeouts < kMostTimeouts;
        if (!repeats || connection.lost()) throw;
        trace("mysql: repeating a chunk: " + error.problem());
        connection.execute("ROLLBACK");
        std::this_thread::sleep_for(kPauseStep * deadlocks);
        continue;
      }
      // Now, so that they count once, and a chunk with one too many is not committed.
      for (Reject& reject : rejects) attempt_.reject(std::move(reject));
      if (abandoned_) break;
      run_.ledger->note_chunk();
      connection.execute("COMMIT");
      return outcome;
    }
    connection.execute("ROLLBACK");
    return {};
  }

  void fill_transaction(Sender& sender, const Chunk& chunk, Outcome& outcome,
                        std::vector<Reject>& rejects) {
    Connection& connection = sender.connection();
    run_.ledger->hold_for_chunk(connection);
    ChunkRecord record;
    for (const Batch& batch : chunk) {
      if (abandoned_) return;
      const WireRows rows(batch);
      Bytes scratch;
      const auto digest = [&](std::size_t row) {
        return digest_of_row(rows.encode_row(row, scratch));
      };
      std::vector<bool> lost(batch.rows());
      sender.send(rows, outcome, [&](std::size_t row, const Refusal& why, bool rejected) {
        lost[row] = true;
        rejected ? record.add(digest(row), rejects.emplace_back(reject_of(load_, batch, row, why)))
                 : record.add(digest(row), Fate::superseded);
      });
      for (std::size_t row = 0; row < batch.rows(); ++row) {
        if (!lost[row]) record.add(digest(row), Fate::written);
      }
    }
    record.store(connection, chunk_table_, load_.max_packet);
    // The values were checked against the old definition. Until the COMMIT, it cannot change.
    if (read_definition(connection, load_.target).clauses == definition_) return;
    Error error(Code::conflict, run_.session.name(), "the table was altered during the load",
                "run the same command again");
    error.set_transient(true);
    throw Error(error);
  }

  const Run& run_;
  const Load& load_;
  Attempt attempt_;
  std::string chunk_table_;
  std::vector<std::string> definition_;
  CommittedRows committed_;
  BatchSpool held_;  // New rows, while it is not yet proven that the input is the same.
  Receipt receipt_;
  Chunk chunk_;
  std::size_t chunk_rows_ = 0;
  std::size_t chunk_bytes_ = 0;
  bool sending_ = false;
  std::atomic<std::size_t> enlisted_ = 0;
  // Once set, no chunk is committed. The failure that set it is thrown before finish() can return.
  std::atomic<bool> abandoned_ = false;
  Pool pool_;
  Workers workers_;
};

}  // namespace

std::unique_ptr<Writer> open_chunk_writer(const Run& run, const Attempt& attempt,
                                          std::string chunk_table) {
  return std::make_unique<ChunkWriter>(run, attempt, std::move(chunk_table));
}

}  // namespace dray::mysql
