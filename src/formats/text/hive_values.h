#pragma once

#include <vector>

#include "dray/batch.h"
#include "formats/text/dialect.h"

namespace dray::text::hive {

// Reads fields, as they are written, into a column of the type's shape: escapes are undone, nested
// values taken apart, and base64 decoded. Other values are left as untyped text, for convert(). A
// field that does not have that shape adds a Fault.
Column read_fields(const Column& fields, const Type& type, const Dialect& dialect,
                   const Spelling& spelling, std::vector<Fault>& faults);

}  // namespace dray::text::hive
