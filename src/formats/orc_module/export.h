#pragma once

#include <orc/Vector.hh>
#include <vector>

#include "dray/batch.h"

namespace dray::columnar {

// Fills the library's tight vectors for orc_type(). They point into the batch, and into the
// columns that are returned.
[[nodiscard]] std::vector<Column> export_batch(const Batch& batch, orc::ColumnVectorBatch& vector);

}  // namespace dray::columnar
