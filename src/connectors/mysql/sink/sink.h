#pragma once

#include <memory>

#include "dray/sink.h"

namespace dray::mysql {

std::unique_ptr<Sink> open_sink(const Endpoint& target, const SinkContext& context);

}  // namespace dray::mysql
