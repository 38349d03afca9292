#pragma once

#include <memory>

#include "dray/format.h"

namespace dray::jsonl {

std::unique_ptr<Encoder> make_encoder(const EncodeContext& context);

}  // namespace dray::jsonl
