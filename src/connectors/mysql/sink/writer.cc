#include "connectors/mysql/sink/writer.h"

#include <atomic>
#include <utility>

#include "connectors/mysql/sink/pool.h"
#include "dray/source.h"
#include "dray/workers.h"

namespace dray::mysql {
namespace {

class TableWriter final : public Writer {
 public:
  TableWriter(const Run& run, Attempt attempt, std::function<void()> before_first_row)
      : load_(run.load),
        lessons_(run.lessons),
        rate_(run.rate),
        attempt_(std::move(attempt)),
        before_first_row_(std::move(before_first_row)),
        pool_(run.session, load_, lessons_),
        workers_(load_.connections, load_.connections + 1) {}

  ~TableWriter() override { abandoned_ = true; }

  void write(Batch batch) override {
    if (before_first_row_) start();
    learning([&] { rate_.pace(std::move(batch), [&](Batch piece) { add(std::move(piece)); }); });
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
      pool_.with_sender([&](Sender& sender) {
        lessons_.losers->settle([&](std::string_view row) {
          return !load_.keeps_old_rows || !sender.inserter().would_clash(row);
        });
      });
      throw Restart();
    }
    pool_.use_for_rows(false);
    return receipt_;
  }

 private:
  void start() {
    std::exchange(before_first_row_, nullptr)();
    pool_.use_for_rows(true);
    if (load_.pass != Pass::survey) return;
    pool_.with_sender([](Sender& sender) { sender.inserter().begin_survey(); });
  }

  void learning(const std::function<void()>& work) {
    try {
      work();
    } catch (const Restart&) {
      lessons_.quick_failed = true;
      throw;
    }
  }

  void add(Batch batch) {
    if (!load_.in_job_order && asks_for_ids(load_, batch)) throw Restart();
    if (load_.first_id) add_ids(batch);
    run_bytes_ += batch.bytes();
    run_.push_back(std::move(batch));
    if (run_bytes_ >= load_.run_bytes || rate_.is_set()) submit_run();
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
    pool_.with_sender([&](Sender& sender) {
      Connection& connection = sender.connection();
      try {
        for (const Batch& batch : run) {
          if (abandoned_) break;
          sender.send(WireRows(batch), outcome,
                      [&](std::size_t row, const Refusal& why, bool rejected) {
                        if (rejected) attempt_.reject(reject_of(load_, batch, row, why));
                      });
        }
        if (load_.commits_runs) connection.execute("COMMIT");
      } catch (...) {
        abandoned_ = true;
        // Other connections may be waiting for this one's rows.
        if (load_.commits_runs && !connection.lost()) connection.error_of("ROLLBACK");
        throw;
      }
    });
    return outcome;
  }

  void count(const Outcome& outcome) {
    receipt_.rows_written += outcome.written;
    receipt_.rows_superseded += outcome.superseded;
    twin_could_win_ |= outcome.twin_could_win;
    restart_if_twin_could_win();
    for (const std::string& row : outcome.losers) lessons_.losers->add(row);
  }

  const Load& load_;
  Lessons& lessons_;
  RateLimit& rate_;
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

std::unique_ptr<Writer> open_writer(const Run& run, const Attempt& attempt,
                                    std::function<void()> before_first_row) {
  return std::make_unique<TableWriter>(run, attempt, std::move(before_first_row));
}

bool asks_for_ids(const Load& load, const Batch& batch) {
  for (std::size_t at = 0; at < load.columns.size(); ++at) {
    if (!load.columns[at].auto_increment) continue;
    for (std::size_t row = 0; batch.columns[at].has_nulls() && row < batch.rows(); ++row) {
      if (batch.columns[at].is_null(row)) return true;
    }
  }
  return false;
}

}  // namespace dray::mysql
