#pragma once

#include "dray/format.h"

namespace dray {

Codec gzip_codec();
Codec deflate_codec();
Codec bzip2_codec();
Codec zstd_codec();
Codec snappy_codec();
Codec lz4_codec();

}  // namespace dray
