#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "dray/source.h"
#include "formats/jsonl/keys.h"
#include "formats/text/blocks.h"

namespace dray::jsonl {

// The input and keys must outlive the reader. `spelling` is that of strings in declared columns.
std::unique_ptr<Reader> open_reader(const text::TextInput& input, const Keys& keys,
                                    const Spelling& spelling, const Split& split,
                                    const std::vector<std::size_t>& columns);

}  // namespace dray::jsonl
