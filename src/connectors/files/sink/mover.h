#pragma once

#include <string>
#include <vector>

#include "connectors/files/sink/run_entry.h"
#include "connectors/files/sink/target.h"

namespace dray::files {

// Moves a decided run's staged folder into its target, where one rename cannot. Every step is a
// rename of a whole file or folder, and each method may be repeated after a crash at any point.
class Mover {
 public:
  Mover(const Target& target, const RunEntry& entry, std::string staged);

  // Puts the staged folder in the place of the target, by two renames. False if the staged files
  // must be moved in instead: the target's own are then gone.
  bool replace_target() const;
  // Adds the staged files to the target. An overwrite replaces the partitions that it has.
  void move_in() const;

 private:
  std::vector<std::string> move_files(const std::string& folder) const;
  bool move_folder(const std::string& folder, std::size_t depth) const;
  void replace_partition(const std::string& folder) const;
  bool set_aside(const std::string& path) const;
  void clear_target() const;
  void move_layout() const;
  bool is_own_part(const FileInfo& file) const;

  const Target& target_;
  FileSystem& system_;
  const RunEntry& entry_;
  std::string staged_;
};

}  // namespace dray::files
