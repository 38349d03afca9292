#pragma once

#include <functional>
#include <memory>

#include "connectors/mysql/sink/load.h"
#include "connectors/mysql/sink/session.h"

namespace dray::mysql {

// The writer borrows the session's connection, whose autocommit must be off, as one of the load's.
// It calls `before_first_row` if there is one, and adds to `lessons` before it throws Restart.
std::unique_ptr<Writer> open_writer(Session& session, const Load& load, Lessons& lessons,
                                    const Attempt& attempt, std::function<void()> before_first_row);

}  // namespace dray::mysql
