#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dray/file_system.h"
#include "dray/options.h"

namespace dray::files {

// What a folder's text files cannot say of themselves. docs/files.md describes how it is stored.
struct Layout {
  std::string format;                // Empty where the files speak for themselves.
  std::vector<std::string> columns;  // None where their names were made up.
  Options::Values dialect;           // The options given in writing that reading takes too.
  bool routed = false;

  // Where a folder keeps it.
  static std::string path_in(const std::string& folder);
  static std::optional<Layout> read(FileSystem& system, const std::string& folder);

  static Layout parse(std::string_view text, const std::string& path);
  std::string text() const;

  // Whether dray gives such a name to the files that this describes.
  bool covers(std::string_view file_name) const;
};

// Empty for a missing file.
std::string read_file(FileSystem& system, const std::string& path);

}  // namespace dray::files
