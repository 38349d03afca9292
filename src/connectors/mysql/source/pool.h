#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "clients/mysql/result.h"
#include "dray/stream.h"

namespace dray::mysql::source {

// Who wants a connection: a split, in one of the passes that a job makes over its source.
struct Turn {
  std::uint64_t pass = 0;
  std::uint64_t split = 0;
};

// The connections to one server, shared by any number of threads. None is ever replaced, since its
// snapshot would be lost.
//
// The engine takes splits in order, and stops a reader that is too far ahead, in the middle of its
// rows. If a split that is needed sooner, or by another pass, then finds no connection, it moves
// the rest of those rows to a temporary file and takes theirs.
class Pool {
  struct Seat;

 public:
  // The rows of one statement. Used from one thread at a time.
  class Cursor {
   public:
    Cursor(Pool& pool, Turn turn, const std::string& database, const std::string& sql,
           BlockLimits limits);
    Cursor(const Cursor&) = delete;
    Cursor& operator=(const Cursor&) = delete;
    ~Cursor();

    const std::vector<ResultField>& fields() const { return fields_; }
    // As Result::read(), and empty only after the last row.
    Bytes read();

   private:
    friend class Pool;

    void set_aside(Result& result);
    Bytes read_set_aside();

    Pool& pool_;
    Turn turn_;
    BlockLimits limits_;
    std::vector<ResultField> fields_;
    Seat* seat_ = nullptr;  // While rows are left on it. Guarded by the pool's mutex.
    std::optional<TempFile> file_;
    std::uint64_t file_read_ = 0;
    std::exception_ptr failure_;  // So that broken rows never seem to end.
  };

  Pool(std::vector<std::unique_ptr<Connection>> connections, std::string temp_dir);

  void use(Turn turn, const std::string& database, const std::function<void(Connection&)>& work);

 private:
  using Clock = std::chrono::steady_clock;

  struct Seat {
    std::unique_ptr<Connection> connection;
    std::string database;
    std::optional<Result> result;  // Without an owner, its rows are to be thrown away.
    Cursor* owner = nullptr;
    bool busy = false;  // A thread is using it, outside the mutex.
    Clock::time_point last_used;
  };
  struct Waiter {
    Turn turn;
    bool cancelled = false;
  };
  // Ends a thread's use of a seat.
  struct Leave {
    Pool* pool;
    void operator()(Seat* seat) const;
  };
  using Use = std::unique_ptr<Seat, Leave>;

  Seat* find_seat(Turn turn);
  Use wait_for_seat(Turn turn);
  Use take_seat(Turn turn, const std::string& database);

  std::string temp_dir_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Seat> seats_;
  std::list<Waiter> waiters_;
};

}  // namespace dray::mysql::source
