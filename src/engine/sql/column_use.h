#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/sql/tokens.h"

namespace dray::sql {

// The most that a query may do with a column, as far as its words show.
enum class Use : std::uint8_t {
  passed,   // At most, it reaches the result under its own name.
  grouped,  // Likewise, but rows that are equal in it may be merged.
  computed,
};

std::vector<Use> uses_in(Tokens query, const Schema& input);

// The columns of a table that are Use::computed; all, if the query may take its rows as values.
std::vector<bool> computed_in(Tokens query, const std::string& table, const Schema& schema);

// Throws Code::usage, naming `where`, if the tokens do more with a column that DuckDB cannot hold
// than select, compare, count or sort it.
void refuse_opaque_operands(Tokens tokens, const Schema& input, const std::string& where);

}  // namespace dray::sql
