#pragma once

#include <cstddef>
#include <string_view>

namespace dray::columnar {

// How deep the groups of a Parquet footer's schema go. Arrow recurses through them without a limit,
// and would overflow the stack. Throws std::runtime_error for a footer that cannot be read.
std::size_t schema_depth(std::string_view footer);

}  // namespace dray::columnar
