#pragma once

#include <functional>
#include <string>
#include <vector>

#include "connectors/files/paths.h"

namespace dray::files {

struct SourceFile {
  std::string name;  // The path as the user would write it.
  std::string path;  // Canonical, unless it is a stream.
  FileInfo info;

  bool is_stream() const { return info.kind == FileInfo::Kind::stream; }
  bool is_empty() const { return !is_stream() && info.size == 0; }
};

// Visits the files that a path, folder or glob names, in the order of their names, for as long as
// `visit` returns true.
void visit_files(const Address& address, const std::function<bool(SourceFile)>& visit);

// All of them. Throws if there is none.
std::vector<SourceFile> list_files(const Address& address);

// Throws if a file is not as it was listed.
void check_unchanged(FileSystem& system, const std::vector<SourceFile>& files);
[[noreturn]] void refuse_as_changed(const SourceFile& file, const std::optional<FileInfo>& now);

}  // namespace dray::files
