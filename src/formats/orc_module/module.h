#pragma once

#include "formats/columnar/formats.h"

namespace dray::columnar {

Decode decode_orc;
Encode encode_orc;

}  // namespace dray::columnar
