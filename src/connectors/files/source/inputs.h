#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "connectors/files/source/listing.h"
#include "dray/format.h"

namespace dray::files {

// A smaller file is read at once and closed, so that many can be under way.
inline constexpr std::size_t kSmallFileBytes = std::size_t{256} << 10;

// The file's bytes, decompressed as the `compression` option, its first bytes or its name say.
std::shared_ptr<const Input> open_input(FileSystem& system, const SourceFile& file,
                                        const Options& options, const Settings& settings);

// All that has been looked at of a pipe that open_input() gave.
Buffer seen_head_of(const Input& pipe);

// How far the latest stream has come in a compressed file that open_input() gave.
std::uint64_t stored_bytes_read(const Input& compressed);

// Stands in for a pipe in another process, where its splits bring their own bytes.
std::shared_ptr<const Input> distant_pipe(std::string name, Buffer head);

}  // namespace dray::files
