#pragma once

#include <string>
#include <vector>

#include "connectors/mysql/column.h"
#include "dray/sink.h"

namespace dray::mysql {

// Gives each input column its home among the table's, in `plan.columns`, and returns those homes.
// Refuses an input column with no home, and a table column that needs a value and gets none.
std::vector<TableColumn> map_columns(const SinkInput& input, const std::vector<TableColumn>& table,
                                     const std::string& target, SinkPlan& plan);

}  // namespace dray::mysql
