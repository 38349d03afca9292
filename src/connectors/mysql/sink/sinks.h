#pragma once

#include <memory>

#include "dray/sink.h"

namespace dray::mysql {

// One table, or the shards that the URL names.
std::unique_ptr<Sink> open_sink(const Endpoint& target, const SinkContext& context);

}  // namespace dray::mysql
