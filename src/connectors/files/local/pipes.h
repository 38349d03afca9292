#pragma once

#include <memory>
#include <string>

#include "dray/file_system.h"

// Pipes, devices and inherited descriptors. Waiting on them ends when the user stops the job.
namespace dray::files {

// Whether the path is "-" or names a descriptor of this process, as /dev/fd/63 does.
bool names_descriptor(const std::string& path);

std::unique_ptr<InputStream> read_pipe(const std::string& path);
std::unique_ptr<OutputFile> write_pipe(const std::string& path);

}  // namespace dray::files
