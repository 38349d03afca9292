#pragma once

#include <set>
#include <string>
#include <vector>

#include "connectors/files/rights.h"
#include "connectors/files/sink/target.h"

namespace dray::files {

// Refuses a run that lacks a permission which it would need after its decision, when it could
// neither finish nor go back. Changes nothing.
class Clearance {
 public:
  explicit Clearance(const Target& target);

  // To add names to a folder that exists.
  void to_change(const std::string& folder) const;
  // To remove these, where they exist.
  void to_remove(const std::string& folder, const std::vector<std::string>& names) const;
  // To remove all that is in these folders, at any depth.
  void to_empty(std::vector<std::string> folders) const;
  // To add to the target's partitions, or to replace them. See StagedFolder::partitions().
  void to_write(const std::set<std::string>& partitions, bool replaces) const;

 private:
  bool is_guarded(const std::string& folder) const;
  void to_take(const std::string& path) const;

  const Target& target_;
  FileSystem& system_;
  Rights& rights_;
};

}  // namespace dray::files
