#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <vector>

#include "formats/sequencefile/frames.h"
#include "formats/sequencefile/writable.h"

namespace dray::sequencefile {

// All that reading one file's rows needs to know.
struct Layout {
  std::array<Writable, 2> writables;  // Of the key and the value.
  Schema schema;
};

// `file` and `layout` must outlive the reader.
std::unique_ptr<Reader> open_reader(const FramedFile& file, const Layout& layout,
                                    const Split& split, std::vector<std::size_t> columns);

}  // namespace dray::sequencefile
