#pragma once

#include <cstddef>

#include "dray/column.h"
#include "engine/sql/duckdb_api.h"

// Types and columns here are already disguised().
namespace dray::sql {

// Kind::untyped stands for a column without values, which fits any expression.
duck::OwnedType logical_type(const Type& type);

// Text is not copied, so the column must outlive the vector's use.
void fill_vector(duck::Vector* vector, const Column& column, std::size_t first, std::size_t count);

}  // namespace dray::sql
