#pragma once

#include <cstddef>
#include <functional>

namespace dray::files {

// How many files or folders one kind of work may hold open: `wanted`, or fewer where the process
// has few descriptors.
std::size_t open_files_allowed(std::size_t wanted);

// Calls that wait for a disk or a server take no CPU, so this many are made at once.
std::size_t waiting_threads();

// Calls `call` with each number below `count`, on those threads. Throws the first one's failure.
void side_by_side(std::size_t count, const std::function<void(std::size_t)>& call);

}  // namespace dray::files
