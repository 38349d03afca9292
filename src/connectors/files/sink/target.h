#pragma once

#include <memory>
#include <string>
#include <vector>

#include "connectors/files/paths.h"

namespace dray::files {

inline constexpr std::string_view kSuccess = "_SUCCESS";
inline constexpr std::string_view kRecordFolder = "_dray";

// A file or folder to write, and the hidden names that a run on it uses.
struct Target {
  explicit Target(const Address& address);

  std::string staging() const { return journal + "-staged"; }
  // Tells this file, or this folder's _SUCCESS, from any other. Empty if there is none.
  std::string witness_at(const std::string& location) const;

  FileSystem& system;
  std::string name;  // As the user wrote it.
  std::string path;  // Canonical.
  bool is_folder;
  // The journal and the staging folder lie beside the target, unless that is a folder whose parent
  // is closed to this user or on another disk.
  bool stages_inside = false;
  std::string journal;
};

// Empty for a missing file.
std::string read_file(FileSystem& system, const std::string& path);

// The folders above a target that its run made. Destruction removes those that are still empty,
// once the last target of this process that lies in them is done.
class MadeFolders {
 public:
  explicit MadeFolders(FileSystem& system) : system_(system) {}
  MadeFolders(const MadeFolders&) = delete;
  MadeFolders& operator=(const MadeFolders&) = delete;
  ~MadeFolders();

  // Makes `folder` and those above it, durably.
  void make(const std::string& folder);
  // Takes over `folder` and those above it, `count` in all, from a dead run.
  void adopt(std::string folder, std::size_t count);
  std::size_t count() const { return owned_.size(); }

 private:
  void own(const std::string& folder);

  FileSystem& system_;
  std::vector<std::string> owned_;
};

}  // namespace dray::files
