#pragma once

#include <string>
#include <vector>

#include "connectors/mysql/sink/load.h"
#include "dray/sink.h"

namespace dray::mysql {

// Gives each input column its home among the table's, in `plan.columns`, and returns those homes.
// Refuses an input column with no home.
std::vector<TableColumn> map_columns(const SinkInput& input, const std::vector<TableColumn>& table,
                                     const std::string& target, SinkPlan& plan);

// A column of the table that needs a value and gets none from `supplied`, or null.
const TableColumn* find_unfilled(const std::vector<TableColumn>& table,
                                 const std::vector<TableColumn>& supplied);

// The places of the key's columns among `supplied`; empty unless all are there.
Positions positions_of(const Index& key, const std::vector<TableColumn>& supplied);

std::vector<TableColumn> columns_at(const std::vector<TableColumn>& columns,
                                    const Positions& positions);

}  // namespace dray::mysql
