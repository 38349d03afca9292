#pragma once

#include <functional>
#include <memory>

#include "connectors/mysql/sink/method.h"

namespace dray::mysql {

// The writer borrows the session's connection, whose autocommit must be off, as one of the load's.
// It calls `before_first_row` first, and adds to the lessons before it throws Restart.
std::unique_ptr<Writer> open_writer(const Run& run, const Attempt& attempt,
                                    std::function<void()> before_first_row);

// Whether a row leaves its auto-increment column to the server, which numbers it by those before.
bool asks_for_ids(const Load& load, const Batch& batch);

}  // namespace dray::mysql
