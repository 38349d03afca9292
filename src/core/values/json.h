#pragma once

#include <string_view>

#include "core/values/problem.h"

namespace dray::values {

// Appends UTF-8 text, which must be followed by padding, as a JSON string.
void append_json_string(Bytes& out, std::string_view text);

// The rows that to_json() would change: NaN, infinities and bytes that are not UTF-8, at any depth.
Refusals unfit_for_json(const Column& column);

// The rows of a bytes column that are not UTF-8.
Refusals not_utf8(const Column& column);

// Takes JSON documents apart into the shape of `type`, with text for each single value. Rows of
// another shape are refused.
Column unpack_json(const Column& documents, const Type& type, Refusals& refusals);

}  // namespace dray::values
