#pragma once

#include <memory>

#include "connectors/files/paths.h"
#include "dray/options.h"
#include "dray/source.h"

namespace dray::files {

std::unique_ptr<Source> open_file_source(const Address& address, const Options& options,
                                         const SourceContext& context);

}  // namespace dray::files
