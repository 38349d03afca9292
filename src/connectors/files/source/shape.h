#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "connectors/files/source/open_file.h"

namespace dray::files {

// The columns of a source's files.
struct Shape {
  Schema schema;  // Those that the files hold, then those that their folders give.
  std::size_t stored = 0;
  std::vector<std::string> partition_names;  // With those that a stored column hides.
  std::string first_file;
  bool is_union = false;  // A file may lack any of them. Otherwise each has just these.

  static Shape of(const OpenFile& first);
  // Opens all the files.
  static Shape union_of(const OpenFile& first, const std::vector<SourceFile>& files,
                        const FileOpener& opener);

  void type_partitions(const Schema& declared);
  Schema stored_columns() const;
  // Where the file has each of the stored columns. Throws if it does not fit this shape.
  std::vector<std::optional<std::size_t>> match(const OpenFile& file) const;
};

}  // namespace dray::files
