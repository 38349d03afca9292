#include "connectors/mysql/sink/sender.h"

namespace dray::mysql {

using Cause = Refusal::Cause;

Sender::Sender(Connection& connection, const Load& load, Lessons& lessons)
    : connection_(connection), load_(load), lessons_(lessons), inserter_(connection, load) {
  if (load.slice && !load.slice->judge_columns.empty()) judge_.emplace(connection, load);
}

void Sender::send(const WireRows& rows, Outcome& outcome, const Lost& lost) {
  const std::size_t end = rows.batch().rows();
  Bytes scratch;
  outcome.written += end;
  const auto refused = [&](std::size_t row, const Refusal& refusal) {
    --outcome.written;
    const bool clash = refusal.cause == Cause::clash;
    outcome.twin_could_win |= !clash || load_.on_duplicate == Duplicates::last;
    if (load_.pass == Pass::survey) {
      if (clash) outcome.losers.emplace_back(rows.encode_row(row, scratch));
      return;
    }
    const bool superseded = is_superseded(refusal);
    outcome.superseded += superseded ? 1 : 0;
    lost(row, refusal, !superseded);
  };
  std::size_t begin = 0;
  const auto insert_up_to = [&](std::size_t row) {
    const std::uint64_t replaced = inserter_.insert(rows, begin, row, refused);
    outcome.written -= replaced;
    outcome.superseded += replaced;
    begin = row + 1;
  };
  const RowList outsiders = judge_ ? judge_->outsiders(rows.batch()) : RowList();
  auto outsider = outsiders.begin();
  for (std::size_t row = 0; row < end; ++row) {
    if (outsider != outsiders.end() && *outsider == row) {
      insert_up_to(*outsider++);
      refused(row, {Cause::outside});
    } else if (load_.pass == Pass::final && lessons_.losers->take(rows.encode_row(row, scratch))) {
      insert_up_to(row);
      --outcome.written;
      ++outcome.superseded;
    }
  }
  insert_up_to(end);
}

bool Sender::is_superseded(const Refusal& refusal) const {
  const bool first = load_.on_duplicate == Duplicates::first;
  if (load_.upsert) return first && refusal.cause == Cause::twin;
  if (refusal.cause != Cause::clash) return false;
  // Only where the rows go in backwards, into a table without others, has the later row won.
  return first || (load_.on_duplicate == Duplicates::last && load_.pass == Pass::careful &&
                   !load_.keeps_old_rows);
}

}  // namespace dray::mysql
