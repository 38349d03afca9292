#pragma once

#include <exception>
#include <memory>
#include <string>
#include <thread>

#include "connectors/mysql/sink/session.h"

namespace dray::mysql {

// MariaDB refuses RENAME under LOCK TABLES, so a second connection holds the target's lock and
// hands it over once the RENAME is queued, which then goes before every waiting writer. Until that
// moment an empty table has the name that the target is to get: if the lock ends in any other way,
// the RENAME fails with ER_TABLE_EXISTS_ERROR.
class Sentry {
 public:
  // Makes the table `name`, and locks it and the target, waiting for a second at most.
  Sentry(Session& session, const std::string& name);
  Sentry(const Sentry&) = delete;
  Sentry& operator=(const Sentry&) = delete;
  // Ends the lock. The table may stay.
  ~Sentry();

  // The one that holds the lock; not to be used after yield_to_rename().
  Connection& connection() { return *connection_; }

  // Starts watching for a RENAME on the session's connection.
  void yield_to_rename();
  // After a RENAME that met the table: throws what kept the sentry from yielding, if anything did.
  void throw_failure();

 private:
  void watch(const std::stop_token& stop);
  void stop_watching();

  std::string table_;
  std::string renamer_;  // The session's connection id.
  std::unique_ptr<Connection> connection_;
  std::exception_ptr failure_;
  std::jthread watcher_;
};

}  // namespace dray::mysql
