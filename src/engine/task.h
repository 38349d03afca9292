#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/run.h"

namespace dray {

// Has run_task() called on each task, anywhere, and returns one accepted result for each, in order.
// A task holds the job's passwords, so it must travel through a pipe.
using Dispatch = std::function<std::vector<std::string>(const std::vector<std::string>& tasks)>;

// An engine that makes a task of each split, for a job whose steps work on each row alone.
Engine engine_of_tasks(Dispatch dispatch);

}  // namespace dray
