#include "connectors/mysql/sink/sentry.h"

#include <fmt/format.h>

#include <chrono>

namespace dray::mysql {

using namespace std::chrono_literals;

Sentry::Sentry(Session& session, const std::string& name)
    : table_(identifier(name)),
      renamer_(session.connection().value("SELECT CONNECTION_ID()").value_or("")),
      connection_(session.open()) {
  // On the session's connection, so that a run that has lost its lock leaves no table behind.
  session.connection().execute(
      fmt::format("CREATE TABLE IF NOT EXISTS {} (id INT PRIMARY KEY) ENGINE=InnoDB", table_));
  connection_->execute("SET lock_wait_timeout = 1");
  connection_->execute(
      fmt::format("LOCK TABLES {} WRITE, {} WRITE", identifier(session.table()), table_));
}

Sentry::~Sentry() { stop_watching(); }

void Sentry::yield_to_rename() {
  connection_->set_stoppable(false);
  watcher_ = std::jthread([this](const std::stop_token& stop) {
    try {
      watch(stop);
    } catch (...) {
      failure_ = std::current_exception();
      connection_->close();
    }
  });
}

void Sentry::throw_failure() {
  stop_watching();
  if (failure_) std::rethrow_exception(failure_);
}

void Sentry::watch(const std::stop_token& stop) {
  const std::string rename_waits = fmt::format(
      "SELECT 1 FROM information_schema.processlist WHERE id = {} "
      "AND state = 'Waiting for table metadata lock' AND info LIKE 'RENAME %'",
      renamer_);
  // Readers queue meanwhile.
  const auto deadline = std::chrono::steady_clock::now() + 1s;
  while (!stop.stop_requested() && std::chrono::steady_clock::now() < deadline) {
    if (connection_->value(rename_waits)) {
      connection_->execute("DROP TABLE " + table_);
      break;
    }
    std::this_thread::sleep_for(1ms);
  }
  connection_->execute("UNLOCK TABLES");
}

void Sentry::stop_watching() { watcher_ = {}; }

}  // namespace dray::mysql
