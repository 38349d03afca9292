#pragma once

#include <string>
#include <vector>

#include "engine/verify/sides.h"

namespace dray::verifying {

struct Outcome {
  Comparison comparison;
  std::uint64_t rows_read = 0;
  std::vector<std::string> notes;
};

// Compares one target with the job. `options` are verify's own. Throws Restart as a copy does.
Outcome compare(const Context& context, Sides& sides, const std::string& name,
                const Options& options);

}  // namespace dray::verifying
