#pragma once

#include <memory>

#include "connectors/files/paths.h"
#include "dray/sink.h"

namespace dray::files {

// One file or a folder, written aside and then published.
std::unique_ptr<Sink> open_staged_sink(const Address& address, const Options& options,
                                       const SinkContext& context);

// Stdout, a pipe or a device.
std::unique_ptr<Sink> open_stream_sink(const Address& address, const Options& options,
                                       const SinkContext& context);

}  // namespace dray::files
