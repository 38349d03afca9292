#pragma once

#include "formats/orc_module/message.h"

// A column's ColumnStatistics, by which other readers skip stripes and files.
namespace dray::columnar {

// Leaves out the bounds of long text, since a footer is held in memory.
void shorten_statistics(Message& column);

// Makes `total` cover the rows of `more` too.
void merge_statistics(Message& total, const Message& more);

}  // namespace dray::columnar
