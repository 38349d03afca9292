#include "connectors/mysql/sink/staging_names.h"

#include <fmt/format.h>

namespace dray::mysql {

StagingNames::StagingNames(const Session& /*session*/, std::string_view id)
    : staging(fmt::format("_dray_{}_new", id)),
      old(fmt::format("_dray_{}_old", id)),
      pending(fmt::format("_dray_{}_pending", id)),
      done(fmt::format("_dray_{}_done", id)) {}

}  // namespace dray::mysql
