#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "clients/mysql/connection.h"

namespace dray::mysql {

// A run's own connection, which holds the target's lock. Every statement that publishes runs on
// it, so a run that has lost its lock cannot publish.
class Session {
 public:
  Session(TableUrl url, std::chrono::milliseconds lock_timeout);

  Connection& connection() { return *connection_; }
  // Another connection with the same settings, and no lock. Thread-safe.
  std::unique_ptr<Connection> open() const;

  const std::string& id() const { return id_; }
  const std::string& name() const { return name_; }
  const std::string& database() const { return url_.login.database; }
  const std::string& table() const { return table_; }  // As the server spells it.
  std::chrono::milliseconds lock_timeout() const { return lock_timeout_; }
  std::size_t max_packet() const { return max_packet_; }
  std::uint64_t max_transaction() const { return max_transaction_; }

  void lock();
  // Whether the session of this id is still connected.
  bool is_alive(std::string_view id);
  // Ends any transaction and table locks. If the connection is lost, opens another, ends the old
  // one on the server and takes the lock again: nothing that it sent is then still under way.
  void reset();
  // Sets how long a statement waits for a table that others use.
  void wait_for_tables(std::chrono::milliseconds time);

 private:
  TableUrl url_;
  std::chrono::milliseconds lock_timeout_;
  std::string id_;
  std::string name_;
  std::string table_;
  std::string target_lock_;
  std::size_t max_packet_ = 0;
  std::uint64_t max_transaction_ = 0;
  std::unique_ptr<Connection> connection_;
};

// The server spells each prepared statement out for its logs, which costs it less without
// backslash escapes. No other statement may run without them.
void set_backslash_escapes(Connection& connection, bool on);

// While one exists, a request to stop leaves the session's statements to finish.
class Uninterrupted {
 public:
  explicit Uninterrupted(Session& session) : session_(session) {
    session.connection().set_stoppable(false);
  }
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted() { session_.connection().set_stoppable(true); }

 private:
  Session& session_;
};

}  // namespace dray::mysql
