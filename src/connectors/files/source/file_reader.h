#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "connectors/files/source/open_file.h"

namespace dray::files {

// The columns that all of a source's files must have.
struct Shape {
  Schema schema;  // Those that the files hold, then those that their folders give.
  std::size_t stored = 0;
  std::vector<std::string> partition_names;  // With those that a stored column hides.
  std::string first_file;

  static Shape of(const OpenFile& first);
};

// These give the file's rows with the shape's `columns`, and throw if it has another shape.
std::unique_ptr<Reader> read_split(const Shape& shape, std::shared_ptr<const OpenFile> file,
                                   const Split& split, const std::vector<std::size_t>& columns);
std::unique_ptr<Reader> read_whole(const Shape& shape, std::shared_ptr<const OpenFile> file,
                                   std::size_t split_bytes,
                                   const std::vector<std::size_t>& columns);

// Where the file has each of the shape's stored columns. Throws if it has others.
std::vector<std::size_t> match_columns(const Shape& shape, const OpenFile& file);

}  // namespace dray::files
