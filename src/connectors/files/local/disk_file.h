#pragma once

#include <cstddef>
#include <memory>

#include "connectors/files/local/descriptor.h"
#include "dray/file_system.h"

namespace dray::files {

// Writes a regular file. With `buffer_bytes`, the file must be empty, and once it is large it goes
// past the page cache on a thread of its own: filling the cache costs several times the disk's
// time.
std::unique_ptr<OutputFile> write_disk_file(Descriptor descriptor, std::size_t buffer_bytes);

}  // namespace dray::files
