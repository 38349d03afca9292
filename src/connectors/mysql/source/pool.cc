#include "connectors/mysql/source/pool.h"

#include <algorithm>

namespace dray::mysql::source {
namespace {

// A reader that has not asked for rows this long is taken to be stopped.
constexpr std::chrono::milliseconds kPatience{100};

bool is_before(Turn turn, Turn other) {
  return turn.pass == other.pass && turn.split < other.split;
}

}  // namespace

Pool::Pool(std::vector<std::unique_ptr<Connection>> connections, std::string temp_dir)
    : temp_dir_(std::move(temp_dir)) {
  for (auto& connection : connections) seats_.emplace_back().connection = std::move(connection);
}

void Pool::use(Turn turn, const std::string& database,
               const std::function<void(Connection&)>& work) {
  work(*take_seat(turn, database)->connection);
}

void Pool::Leave::operator()(Seat* seat) const {
  const bool is_over = !seat->result || !seat->result->has_more();
  if (is_over) seat->result.reset();
  const std::scoped_lock lock(pool->mutex_);
  if (is_over && seat->owner != nullptr) std::exchange(seat->owner, nullptr)->seat_ = nullptr;
  seat->busy = false;
  seat->last_used = Clock::now();
  pool->changed_.notify_all();
}

// The seat that is cheapest to take, if it is this turn's.
Pool::Seat* Pool::find_seat(Turn turn) {
  const auto goes_first = [&](const Waiter& other) { return is_before(other.turn, turn); };
  if (std::ranges::any_of(waiters_, goes_first)) return nullptr;
  const auto cost = [](const Seat& seat) {
    return seat.owner != nullptr ? 2 : seat.result ? 1 : 0;
  };
  Seat* best = nullptr;
  for (Seat& seat : seats_) {
    if (seat.busy) continue;
    if (seat.owner != nullptr &&
        (is_before(seat.owner->turn_, turn) || Clock::now() - seat.last_used < kPatience)) {
      continue;
    }
    if (best == nullptr || cost(seat) < cost(*best)) best = &seat;
  }
  return best;
}

Pool::Use Pool::wait_for_seat(Turn turn) {
  std::unique_lock lock(mutex_);
  const auto waiter = waiters_.insert(waiters_.end(), {turn});
  Seat* seat = nullptr;
  while (!waiter->cancelled && !stop_requested() && (seat = find_seat(turn)) == nullptr) {
    changed_.wait_for(lock, kPatience / 2);
  }
  waiters_.erase(waiter);
  changed_.notify_all();
  if (seat == nullptr) {
    throw_if_stopped();
    throw Error(Code::internal, "", "a split was read after an earlier one was given up");
  }
  seat->busy = true;
  return {seat, {this}};
}

Pool::Use Pool::take_seat(Turn turn, const std::string& database) {
  constexpr BlockLimits kToThrowAway{.bytes = std::size_t{1} << 16, .rows = SIZE_MAX};
  Use seat = wait_for_seat(turn);
  if (seat->owner != nullptr) {
    seat->owner->set_aside(seat->result.value());
    const std::scoped_lock lock(mutex_);
    std::exchange(seat->owner, nullptr)->seat_ = nullptr;
    changed_.notify_all();
  }
  while (seat->result && seat->result->has_more()) seat->result->read(kToThrowAway);
  seat->result.reset();
  if (seat->database != database) seat->connection->execute("USE " + identifier(database));
  seat->database = database;
  return seat;
}

Pool::Cursor::Cursor(Pool& pool, Turn turn, const std::string& database, const std::string& sql,
                     BlockLimits limits)
    : pool_(pool), turn_(turn), limits_(limits) {
  const Use seat = pool.take_seat(turn, database);
  Result& result = seat->result.emplace(*seat->connection, sql);
  result.execute();
  fields_ = result.fields();
  const std::scoped_lock lock(pool.mutex_);
  seat->owner = this;
  seat_ = seat.get();
}

Pool::Cursor::~Cursor() {
  std::unique_lock lock(pool_.mutex_);
  pool_.changed_.wait(lock, [&] { return seat_ == nullptr || !seat_->busy; });
  if (seat_ == nullptr) return;
  seat_->owner = nullptr;
  // The pass is over, so the splits after this one need not wait for its rows to be thrown away.
  for (Waiter& waiter : pool_.waiters_) waiter.cancelled |= is_before(turn_, waiter.turn);
  pool_.changed_.notify_all();
}

Bytes Pool::Cursor::read() {
  std::unique_lock lock(pool_.mutex_);
  pool_.changed_.wait(lock, [&] { return seat_ == nullptr || !seat_->busy; });
  Seat* const seat = seat_;
  if (seat != nullptr) seat->busy = true;
  lock.unlock();
  if (seat == nullptr) return read_set_aside();
  const Use use(seat, {&pool_});
  try {
    return seat->result.value().read(limits_);
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

void Pool::Cursor::set_aside(Result& result) {
  try {
    TempFile& file = file_.emplace(pool_.temp_dir_);
    while (result.has_more()) {
      const Bytes block = result.read(limits_);
      const std::uint64_t size = block.size();
      file.write({reinterpret_cast<const char*>(&size), sizeof size});
      file.write(block.view());
    }
  } catch (...) {
    failure_ = std::current_exception();
  }
}

Bytes Pool::Cursor::read_set_aside() {
  if (failure_) std::rethrow_exception(failure_);
  Bytes block;
  if (!file_ || file_read_ == file_->size()) return block;
  std::uint64_t size = 0;
  file_->read_at(file_read_, reinterpret_cast<char*>(&size), sizeof size);
  file_->read_at(file_read_ + sizeof size, block.extend(size), size);
  file_read_ += sizeof size + size;
  return block;
}

}  // namespace dray::mysql::source
