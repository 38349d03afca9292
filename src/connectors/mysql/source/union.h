#pragma once

#include <vector>

#include "connectors/mysql/source/shard.h"
#include "dray/source.h"

namespace dray::mysql::source {

// The columns of all shards together. Puts each shard's in that order, and refuses shards that
// disagree.
Schema unite(std::vector<Shard>& shards, const Request& request);

// What a new table can keep of the shards' definitions. Call unite() first.
Declaration declare(const std::vector<Shard>& shards, const Schema& schema, const Request& request);

}  // namespace dray::mysql::source
