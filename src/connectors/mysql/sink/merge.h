#pragma once

#include <functional>
#include <memory>

#include "connectors/mysql/sink/method.h"

// An overwrite of a table that rows refer to is a merge: an upsert of the job's rows, after which
// the old rows that the job did not bring are deleted. So children keep their parents throughout.

namespace dray::mysql {

// Makes an overwrite's load a merge if its children call for that, and it can be one. Throws if it
// must be one and cannot.
void plan_merge(Session& session, const Options& options, const std::vector<TableColumn>& table,
                const Lessons& lessons, Load& load);

// Rows that are refused because of others wait, and are tried again before and after it calls
// `remove_leftovers`.
std::unique_ptr<Writer> open_merge_writer(const Run& run, const Attempt& attempt,
                                          std::function<void()> before_first_row,
                                          std::function<void()> remove_leftovers);

}  // namespace dray::mysql
