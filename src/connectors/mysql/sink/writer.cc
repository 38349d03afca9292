#include "connectors/mysql/sink/writer.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

#include "connectors/mysql/sink/inserter.h"
#include "connectors/mysql/sink/refusal.h"
#include "dray/source.h"
#include "dray/workers.h"

namespace dray::mysql {
namespace {

// Lends out the load's connections, and opens them as they are needed.
class Pool {
 public:
  Pool(Session& session, const Load& load) : session_(session), load_(load) {
    set_backslash_escapes(session.connection(), false);
    idle_.push_back(&inserters_.emplace_back(session.connection(), load));
  }

  // No more threads may call this than the load may have connections.
  void with_inserter(const std::function<void(Inserter&)>& work) {
    const auto give_back = [this](Inserter* inserter) {
      const std::scoped_lock lock(mutex_);
      idle_.push_back(inserter);
      one_is_idle_.notify_one();
    };
    const std::unique_ptr<Inserter, decltype(give_back)> inserter(borrow(), give_back);
    work(*inserter);
  }

 private:
  Inserter* borrow() {
    std::unique_lock lock(mutex_);
    if (idle_.empty() && !server_is_full_) {
      lock.unlock();
      std::unique_ptr<Connection> connection = try_to_open();
      lock.lock();
      if (connection) {
        return &inserters_.emplace_back(*connections_.emplace_back(std::move(connection)), load_);
      }
      server_is_full_ = true;
    }
    one_is_idle_.wait(lock, [&] { return !idle_.empty(); });
    Inserter* inserter = idle_.back();
    idle_.pop_back();
    return inserter;
  }

  std::unique_ptr<Connection> try_to_open() {
    try {
      std::unique_ptr<Connection> connection = session_.open();
      connection->execute("SET autocommit = 0");
      set_backslash_escapes(*connection, false);
      return connection;
    } catch (const ServerError& error) {
      if (!is_too_many_connections(error)) throw;
      return nullptr;
    }
  }

  Session& session_;
  const Load& load_;
  std::mutex mutex_;
  std::condition_variable one_is_idle_;
  bool server_is_full_ = false;
  std::vector<std::unique_ptr<Connection>> connections_;
  std::deque<Inserter> inserters_;
  std::vector<Inserter*> idle_;
};

// What became of one run of batches.
struct Outcome {
  std::uint64_t written = 0;
  std::uint64_t superseded = 0;
  std::vector<std::string> losers;
  bool twin_could_win = false;  // A row was refused whose twin, if it had one, might have passed.
};

class TableWriter final : public Writer {
 public:
  TableWriter(Session& session, const Load& load, Lessons& lessons, Attempt attempt,
              std::function<void()> before_first_row)
      : connection_(session.connection()),
        load_(load),
        lessons_(lessons),
        attempt_(std::move(attempt)),
        before_first_row_(std::move(before_first_row)),
        pool_(session, load),
        workers_(load.connections, load.connections + 1) {}

  ~TableWriter() override { abandoned_ = true; }

  void write(Batch batch) override {
    if (before_first_row_) std::exchange(before_first_row_, nullptr)();
    learning([&] {
      if (!load_.in_job_order) refuse_generated_ids(batch);
      if (load_.first_id) add_ids(batch);
      run_bytes_ += batch.bytes();
      run_.push_back(std::move(batch));
      if (run_bytes_ >= load_.run_bytes) submit_run();
    });
  }

  void dropped_duplicates() override { dropped_twins_ = true; }

  Receipt finish() override {
    learning([&] {
      if (!run_.empty()) submit_run();
      workers_.drain();
      restart_if_twin_could_win();
    });
    if (load_.pass == Pass::survey) {
      // A row that clashes with an existing one is left in, for the final pass to reject.
      pool_.with_inserter([&](Inserter& inserter) {
        lessons_.losers->settle([&](std::string_view row) {
          return !load_.keeps_old_rows || !inserter.would_clash(row);
        });
      });
      throw Restart();
    }
    set_backslash_escapes(connection_, true);
    return receipt_;
  }

 private:
  void learning(const std::function<void()>& work) {
    try {
      work();
    } catch (const Restart&) {
      lessons_.quick_failed = true;
      throw;
    }
  }

  // The server numbers a NULL id by the rows before it.
  void refuse_generated_ids(const Batch& batch) const {
    for (std::size_t at = 0; at < load_.columns.size(); ++at) {
      if (!load_.columns[at].auto_increment) continue;
      for (std::size_t row = 0; batch.columns[at].has_nulls() && row < batch.rows(); ++row) {
        if (batch.columns[at].is_null(row)) throw Restart();
      }
    }
  }

  void add_ids(Batch& batch) {
    ColumnBuilder ids({.kind = Kind::uint64});
    while (ids.rows() < batch.rows()) ids.append_value(*load_.first_id + ids_given_++);
    batch.columns.push_back(ids.finish());
  }

  void restart_if_twin_could_win() const {
    if (dropped_twins_ && twin_could_win_) throw Restart();
  }

  void submit_run() {
    run_bytes_ = 0;
    workers_.submit([this, run = std::exchange(run_, {})]() -> Workers::Step {
      return [this, outcome = send(run)] { count(outcome); };
    });
  }

  // On a connection's thread.
  Outcome send(const std::vector<Batch>& run) {
    Outcome outcome;
    pool_.with_inserter([&](Inserter& inserter) {
      try {
        for (const Batch& batch : run) {
          if (!abandoned_) insert(inserter, WireRows(batch), outcome);
        }
        if (load_.commits_runs) inserter.connection().execute("COMMIT");
      } catch (...) {
        abandoned_ = true;
        // Other connections may be waiting for this one's rows.
        if (load_.commits_runs && !inserter.connection().lost()) {
          inserter.connection().error_of("ROLLBACK");
        }
        throw;
      }
    });
    return outcome;
  }

  void insert(Inserter& inserter, const WireRows& rows, Outcome& outcome) {
    const std::size_t end = rows.batch().rows();
    Bytes scratch;
    outcome.written += end;
    const auto refused = [&](std::size_t row, const ServerError& error) {
      --outcome.written;
      const bool clash = is_clash(error, load_);
      const bool last = load_.on_duplicate == Duplicates::last;
      outcome.twin_could_win |= !clash || last;
      if (load_.pass == Pass::survey) {
        if (clash) outcome.losers.emplace_back(rows.encode_row(row, scratch));
      } else if (clash &&
                 (last ? load_.pass == Pass::careful : load_.on_duplicate == Duplicates::first)) {
        ++outcome.superseded;
      } else {
        attempt_.reject(reject_of(load_, rows.batch(), row, error));
      }
    };
    std::size_t begin = 0;
    for (std::size_t row = 0; load_.pass == Pass::final && row < end; ++row) {
      if (!lessons_.losers->take(rows.encode_row(row, scratch))) continue;
      inserter.insert(rows, begin, row, refused);
      begin = row + 1;
      --outcome.written;
      ++outcome.superseded;
    }
    inserter.insert(rows, begin, end, refused);
  }

  void count(const Outcome& outcome) {
    receipt_.rows_written += outcome.written;
    receipt_.rows_superseded += outcome.superseded;
    twin_could_win_ |= outcome.twin_could_win;
    restart_if_twin_could_win();
    for (const std::string& row : outcome.losers) lessons_.losers->add(row);
  }

  Connection& connection_;
  const Load& load_;
  Lessons& lessons_;
  Attempt attempt_;
  std::function<void()> before_first_row_;
  Receipt receipt_;
  std::vector<Batch> run_;
  std::size_t run_bytes_ = 0;
  std::uint64_t ids_given_ = 0;
  bool dropped_twins_ = false;
  bool twin_could_win_ = false;
  // Once set, batches are skipped. The failure that set it is thrown before finish() can return.
  std::atomic<bool> abandoned_ = false;
  Pool pool_;
  Workers workers_;
};

}  // namespace

std::unique_ptr<Writer> open_writer(Session& session, const Load& load, Lessons& lessons,
                                    const Attempt& attempt,
                                    std::function<void()> before_first_row) {
  return std::make_unique<TableWriter>(session, load, lessons, attempt,
                                       std::move(before_first_row));
}

}  // namespace dray::mysql
