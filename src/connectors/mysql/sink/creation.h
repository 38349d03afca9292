#pragma once

#include <string>

#include "connectors/mysql/catalog.h"
#include "connectors/mysql/sink/session.h"

namespace dray::mysql {

// Runs a CREATE TABLE, and explains a refusal.
void create_table(Session& session, const std::string& statement);

// Where no swap is trusted, a missing target is created empty and then filled in a transaction.
// Until that run has finished, its comment marks it as dray's. Returns its definition.
Definition create_unfilled(Session& session, const Definition& design);

// Under the lock, with no transaction open: drops a target that is so marked, if it is still empty
// and no run has `published`. Else removes the mark.
void settle_unfilled(Session& session, bool published);

}  // namespace dray::mysql
