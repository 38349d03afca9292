#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "dray/column.h"

namespace dray::verifying {

std::uint64_t random_seed();

// A hash of 128 bits for each row. Rows that differ in any value, or in where they have NULL,
// get hashes that look unrelated, so that sums of them compare multisets. All bytes types hash
// alike, as do all NaNs; other columns must have one type on both sides.
std::vector<UInt128> hash_rows(std::span<const Column> columns, std::size_t rows,
                               std::uint64_t seed);

}  // namespace dray::verifying
