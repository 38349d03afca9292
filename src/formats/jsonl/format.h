#pragma once

#include "dray/format.h"

namespace dray {

Format jsonl_format();

}  // namespace dray
