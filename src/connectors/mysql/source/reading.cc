#include "connectors/mysql/source/reading.h"

#include <fmt/format.h>

#include <charconv>

namespace dray::mysql::source {

std::string Piece::text() const {
  return fmt::format("{} {} {} {}", turn.pass, turn.split, shard, clauses);
}

Piece Piece::parse(const std::string& text) {
  const char* at = text.data();
  const char* end = at + text.size();
  Piece piece;
  for (std::uint64_t* number : {&piece.turn.pass, &piece.turn.split, &piece.shard}) {
    at = std::from_chars(at, end, *number).ptr + 1;
  }
  piece.clauses.assign(at, end);
  return piece;
}

Reading::Reading(const Layout& layout, std::vector<std::unique_ptr<Pool>> pools,
                 std::size_t range_bytes)
    : layout_(layout), pools_(std::move(pools)), range_bytes_(range_bytes) {}

std::optional<Split> Reading::split(Turn turn) {
  std::unique_lock lock(mutex_);
  while (turn.split == found_.size()) {
    const std::size_t shard = next_shard_;
    if (shard == layout_.shards.size()) return std::nullopt;
    if (const Shard& whole = layout_.shards[shard]; !whole.route.has_ranges) {
      const bool is_query = !layout_.request.query.empty();
      found_.push_back({next_shard_++, is_query ? "" : whole.route.clauses(), whole.weight()});
      break;
    }
    lock.unlock();
    find_next(turn, shard);
    lock.lock();
  }
  const Found& found = found_[turn.split];
  return Split{.where = Piece{turn, found.shard, found.clauses}.text(), .weight = found.weight};
}

void Reading::find_next(Turn turn, std::size_t shard) {
  const Shard& table = layout_.shards[shard];
  pool_of(table).use(turn, table.url.login.database, [&](Connection& connection) {
    const std::scoped_lock cutting(cutting_);
    std::unique_lock lock(mutex_);
    if (turn.split < found_.size()) return;  // Another pass was quicker.
    lock.unlock();
    if (!cutter_) cutter_.emplace(table.route, range_bytes_ / table.route.row_bytes);
    Cutter::Range range = cutter_->next(connection);
    lock.lock();
    found_.push_back({shard, std::move(range.clauses), range.rows * table.route.row_bytes});
    if (!cutter_->done()) return;
    cutter_.reset();
    ++next_shard_;
  });
}

void Reading::count_rows(std::uint64_t split, std::uint64_t rows) {
  const std::scoped_lock lock(mutex_);
  if (split < found_.size()) found_[split].rows = rows;
}

std::uint64_t Reading::rows_before(const Piece& piece) const {
  const std::scoped_lock lock(mutex_);
  std::uint64_t rows = 0;
  for (std::size_t at = std::min(piece.turn.split, found_.size());
       at > 0 && found_[at - 1].shard == piece.shard; --at) {
    rows += found_[at - 1].rows;
  }
  return rows;
}

}  // namespace dray::mysql::source
