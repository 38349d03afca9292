#pragma once

#include "formats/columnar.h"

namespace dray::columnar {

ArrowModule::Decode decode_parquet;
ArrowModule::Encode encode_parquet;
ArrowModule::Decode decode_ipc;
ArrowModule::Encode encode_ipc;

}  // namespace dray::columnar
