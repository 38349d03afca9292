#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "connectors/mysql/source/shard.h"

namespace dray::mysql::source {

// A connection that cannot write, and that the server keeps however slowly it is read.
std::unique_ptr<Connection> open_reading(const TableUrl& url,
                                         std::chrono::milliseconds lock_timeout);

struct Snapshot {
  std::vector<std::unique_ptr<Connection>> connections;
  std::string note;  // Why there are fewer than were wanted.
};

// Up to `readers` connections that see one server's shards as of one moment, unless the request
// wants no snapshot. `first` is an open one.
Snapshot open_snapshot(std::unique_ptr<Connection> first, const std::vector<const Shard*>& shards,
                       const Request& request, std::size_t readers,
                       std::chrono::milliseconds lock_timeout);

}  // namespace dray::mysql::source
