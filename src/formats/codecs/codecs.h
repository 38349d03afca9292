#pragma once

#include "dray/format.h"

namespace dray {

Codec gzip_codec();
Codec bzip2_codec();
Codec zstd_codec();

}  // namespace dray
