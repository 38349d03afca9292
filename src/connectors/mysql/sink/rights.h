#pragma once

#include "connectors/mysql/sink/load.h"
#include "connectors/mysql/sink/session.h"

namespace dray::mysql {

// These ask the server with statements that can change nothing, and throw what is missing.

// On a run's first try the error is final; later, the server may be in the midst of a failover.
void require_writable_server(Session& session, bool first_try);

// For writing the load straight into its target. `purpose` is the subject of the error.
void require_rights_on_target(Session& session, const Load& load, std::string_view purpose,
                              bool deletes = false);

// For keeping a table of the run's own, of this name, beside the target.
void require_rights_on_own_table(Session& session, const std::string& table,
                                 const std::string& purpose);

}  // namespace dray::mysql
