#pragma once

#include <memory>
#include <string>

#include "connectors/mysql/sink/method.h"

namespace dray::mysql {

// Skips the rows that `chunk_table` lists, and commits the others in chunks, each with its record.
// It writes nothing until all the listed rows have come again.
std::unique_ptr<Writer> open_chunk_writer(const Run& run, const Attempt& attempt,
                                          std::string chunk_table);

}  // namespace dray::mysql
