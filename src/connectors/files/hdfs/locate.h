#pragma once

#include <string>

#include "connectors/files/paths.h"
#include "dray/options.h"
#include "dray/settings.h"

namespace dray::files {

// For a URL that begins with hdfs://. Its file system lasts as long as the process.
Address locate_on_hdfs(const std::string& url, const Options& options, const Settings& settings);

}  // namespace dray::files
