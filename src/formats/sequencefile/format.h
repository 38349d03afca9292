#pragma once

#include "dray/format.h"

namespace dray {

Format sequencefile_format();

}  // namespace dray
