#pragma once

#include <functional>
#include <string>

#include "connectors/mysql/sink/load.h"
#include "connectors/mysql/sink/session.h"

// The tables whose foreign keys refer to a target. The server lists only those that the user has a
// privilege on, and a DELETE cascades into the others all the same.

namespace dray::mysql {

// Call it outside a transaction.
Children find_children(Session& session, const Definition& definition);

// Whether a child other than the table itself has rows.
bool has_rows(Session& session, const Children& children);

// Inside a transaction, which it leaves as it was: whether MySQL can be made to show that no
// foreign key refers to the target. It locks one of the rows that `where` selects.
bool proves_to_be_childless(Session& session, const std::string& where);

// Runs `work`, and tells whether it is certain that no foreign key carried it into other rows.
// Other clients' changes at the same moment make that uncertain.
bool runs_without_cascades(Connection& connection, const std::function<void()>& work);

}  // namespace dray::mysql
