#pragma once

#include <memory>

#include "connectors/files/paths.h"
#include "dray/read_back.h"

namespace dray::files {

std::unique_ptr<ReadBack> open_read_back(const Address& address, const Endpoint& target,
                                         const Settings& settings);

}  // namespace dray::files
