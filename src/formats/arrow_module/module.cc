#include "formats/arrow_module/module.h"

extern "C" [[gnu::visibility("default")]] const void* dray_module() {
  namespace formats = dray::columnar;
  static constexpr dray::ArrowModule kModule{formats::decode_parquet, formats::encode_parquet,
                                             formats::decode_ipc, formats::encode_ipc};
  return &kModule;
}
