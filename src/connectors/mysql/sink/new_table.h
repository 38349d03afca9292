#pragma once

#include <string>
#include <vector>

#include "connectors/mysql/sink/table.h"
#include "dray/sink.h"

namespace dray::mysql {

// The table that holds the input without loss, with what a MySQL source declares of it. Its
// definition has the clauses to create it with. `types_are_guessed` says that the values of each
// type do use all its digits.
Table design_table(const SinkInput& input, const std::vector<std::string>& primary_key,
                   bool types_are_guessed, ServerKind server);

// `extra_column` is a clause to add, or empty.
std::string create_statement(const std::string& name, const Definition& definition,
                             const std::string& extra_column = {});

}  // namespace dray::mysql
