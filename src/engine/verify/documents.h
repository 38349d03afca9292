#pragma once

#include "dray/column.h"

namespace dray::verifying {

// Spells alike the JSON documents, at any depth of the column, that hold the same: no spaces,
// members in the order of their keys, one way to write each string and each number.
Column with_canonical_documents(const Column& column);

}  // namespace dray::verifying
