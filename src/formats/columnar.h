#pragma once

#include "dray/format.h"

namespace dray {

// These formats are declared here, and do their work in a module that is loaded on first use,
// because loading Arrow takes longer than a whole small job.
Format parquet_format();
Format arrow_format();

inline constexpr Option kPickedColumns{
    .name = "columns",
    .help =
        "The columns to read, by name, each with an optional SQL type to convert it to. "
        "Default: all."};

// What the module offers, through the function dray_arrow_module().
struct ArrowModule {
  using Decode = std::unique_ptr<Decoder>(std::shared_ptr<const Input>, const DecodeContext&);
  using Encode = std::unique_ptr<Encoder>(const EncodeContext&);

  Decode* decode_parquet;
  Encode* encode_parquet;
  Decode* decode_ipc;
  Encode* encode_ipc;
};

}  // namespace dray
