#pragma once

#include <string>
#include <vector>

#include "dray/job.h"
#include "dray/options.h"

namespace dray::cli {

struct JobFile {
  Job job;  // Its options include the command line's own, such as `json`.
  std::vector<std::string> unused_variables;
};

// `${NAME}` comes from `variables`, then the environment. Errors name the file and line.
JobFile read_job_file(const std::string& path, const Options::Values& variables);

}  // namespace dray::cli
