#pragma once

#include "formats/columnar/formats.h"

namespace dray::columnar {

Decode decode_parquet;
Encode encode_parquet;
Decode decode_ipc;
Encode encode_ipc;

}  // namespace dray::columnar
