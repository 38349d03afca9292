#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "connectors/mysql/sink/sender.h"
#include "connectors/mysql/sink/session.h"

namespace dray::mysql {

// Lends out the load's connections, and opens them as they are needed. The first is the session's,
// whose autocommit must be off.
class Pool {
 public:
  using Setup = std::function<void(Connection& connection)>;

  // `setup` is called for each connection that it opens.
  Pool(Session& session, const Load& load, Lessons& lessons, Setup setup = [](Connection&) {});

  // No more threads may call this than the load may have connections.
  void with_sender(const std::function<void(Sender&)>& work);
  // While none is lent: whether the session's connection is set up for rows, or for other SQL.
  void use_for_rows(bool for_rows);

 private:
  Sender* borrow();
  std::unique_ptr<Connection> try_to_open();

  Session& session_;
  const Load& load_;
  Lessons& lessons_;
  Setup setup_;
  std::mutex mutex_;
  std::condition_variable one_is_idle_;
  bool server_is_full_ = false;
  std::vector<std::unique_ptr<Connection>> connections_;
  std::deque<Sender> senders_;
  std::vector<Sender*> idle_;
};

}  // namespace dray::mysql
