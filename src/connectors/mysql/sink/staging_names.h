#pragma once

#include <string>
#include <string_view>

#include "connectors/mysql/sink/session.h"

namespace dray::mysql {

// The tables that the session of this id, alive or dead, may make beside its target.
struct StagingNames {
  StagingNames(const Session& session, std::string_view id);

  std::string staging;
  std::string old;      // The target that the swap replaced.
  std::string pending;  // An empty table, which the swap renames
  std::string done;     // to this: the proof that it took place.
};

}  // namespace dray::mysql
