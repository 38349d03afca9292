#include "connectors/mysql/sink/shards/writer.h"

#include <deque>
#include <map>
#include <utility>

#include "dray/source.h"
#include "dray/workers.h"

namespace dray::mysql {
namespace {

// Batches that may wait for one server while the others go on.
constexpr std::size_t kWaitingBatches = 4;

// Writes one server's shards in turn, on a thread of its own.
class Lane {
 public:
  Lane(ShardServer& server, Decision& decision, const RunRecord& run, const Attempt& attempt)
      : server_(server), decision_(decision), run_(run), attempt_(attempt) {}

  void write(std::size_t turn, Batch batch, bool dropped_duplicates) {
    submit([this, turn, batch = std::move(batch), dropped_duplicates] {
      dropped_duplicates_ = dropped_duplicates;
      while (next_turn_ <= turn) take_next_turn();
      writer_->write(batch);
    });
  }

  // A shard without rows has its turn too: it is created, or emptied.
  void end(bool dropped_duplicates) {
    submit([this, dropped_duplicates] {
      dropped_duplicates_ = dropped_duplicates;
      while (next_turn_ < server_.shards.size()) take_next_turn();
      end_turn();
    });
  }

  Receipt wait() {
    thread_.drain();
    return total_;
  }

 private:
  void submit(std::function<void()> work) {
    thread_.submit([this, work = std::move(work)]() -> Workers::Step {
      // After a failure, which is on its way to the caller, the link is fit for nothing.
      if (!std::exchange(failed_, true)) {
        work();
        failed_ = false;
      }
      return {};
    });
  }

  void take_next_turn() {
    if (writer_) end_turn();
    TableSink& shard = *server_.shards[next_turn_++];
    if (joins_transaction(shard) && !is_survey(shard)) decision_.open_transaction(server_);
    shard.begin(run_);
    writer_ = shard.open(attempt_);
  }

  void end_turn() {
    TableSink& shard = *server_.shards[next_turn_ - 1];
    const std::unique_ptr<Writer> writer = std::move(writer_);
    if (dropped_duplicates_) writer->dropped_duplicates();
    try {
      const Receipt receipt = writer->finish();
      shard.prepare({receipt});
      if (shard.choice().chunks) {
        shard.ledger().update(RunRecord::Phase::staging, receipt.rows_written);
        shard.session().connection().execute("SET autocommit = 1");  // Commits.
      } else if (joins_transaction(shard) && shard.has_ledger()) {
        shard.ledger().update(RunRecord::Phase::published, receipt.rows_written);
      }
      total_.rows_written += receipt.rows_written;
      total_.rows_superseded += receipt.rows_superseded;
    } catch (const Restart&) {
      // One pass surveys every shard.
      if (!is_survey(shard)) throw;
      server_.link->reset();
    }
  }

  static bool is_survey(const TableSink& shard) { return shard.choice().load.pass == Pass::survey; }

  ShardServer& server_;
  Decision& decision_;
  const RunRecord& run_;
  const Attempt& attempt_;
  std::size_t next_turn_ = 0;
  std::unique_ptr<Writer> writer_;
  Receipt total_;
  bool dropped_duplicates_ = false;
  bool failed_ = false;
  Workers thread_{1, kWaitingBatches};
};

class ShardWriter final : public Writer {
 public:
  ShardWriter(ShardSet& set, Decision& decision, std::vector<Seat> seats, RunRecord run,
              Attempt attempt)
      : seats_(std::move(seats)),
        run_(std::move(run)),
        attempt_(std::move(attempt)),
        surveys_(set.shards[0]->choice().load.pass == Pass::survey) {
    for (ShardServer& server : set.servers) lanes_.emplace_back(server, decision, run_, attempt_);
  }

  void write(Batch batch) override {
    const Column shards = batch.columns[batch.columns.size() - 2];
    batch.columns.resize(batch.columns.size() - 2);
    std::map<std::pair<std::size_t, std::size_t>, RowList> rows;  // By turn, then server.
    for (std::uint32_t row = 0; row < batch.rows(); ++row) {
      const Seat& seat = seats_[shards.value<std::uint64_t>(row)];
      rows[{seat.turn, seat.server}].push_back(row);
    }
    for (const auto& [seat, own] : rows) {
      lanes_[seat.second].write(seat.first, rows.size() == 1 ? batch : take(batch, own),
                                dropped_duplicates_);
    }
  }

  void dropped_duplicates() override { dropped_duplicates_ = true; }

  Receipt finish() override {
    for (Lane& lane : lanes_) lane.end(dropped_duplicates_);
    Receipt total;
    for (Lane& lane : lanes_) {
      const Receipt receipt = lane.wait();
      total.rows_written += receipt.rows_written;
      total.rows_superseded += receipt.rows_superseded;
    }
    if (surveys_) throw Restart();
    return total;
  }

 private:
  std::vector<Seat> seats_;
  RunRecord run_;
  Attempt attempt_;
  bool surveys_;
  bool dropped_duplicates_ = false;
  std::deque<Lane> lanes_;
};

}  // namespace

std::unique_ptr<Writer> open_shard_writer(ShardSet& set, Decision& decision,
                                          std::vector<Seat> seats, const RunRecord& run,
                                          const Attempt& attempt) {
  return std::make_unique<ShardWriter>(set, decision, std::move(seats), run, attempt);
}

}  // namespace dray::mysql
