#pragma once

#include <memory>

#include "connectors/mysql/address.h"
#include "dray/options.h"
#include "dray/source.h"

namespace dray::mysql::source {

std::unique_ptr<Source> open_source(const Endpoint& endpoint, const SourceContext& context);
std::unique_ptr<Source> open_tables(Address address, const Options& options,
                                    const SourceContext& context);

}  // namespace dray::mysql::source
