#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "connectors/files/source/shape.h"

namespace dray::files {

// These give the file's rows with the shape's `columns`, and throw if it has another shape.
std::unique_ptr<Reader> read_split(const Shape& shape, std::shared_ptr<const OpenFile> file,
                                   const Split& split, const std::vector<std::size_t>& columns);
std::unique_ptr<Reader> read_whole(const Shape& shape, std::shared_ptr<const OpenFile> file,
                                   std::size_t split_bytes,
                                   const std::vector<std::size_t>& columns);

}  // namespace dray::files
