#pragma once

#include <string>

namespace dray::sql {

// A private folder for DuckDB's temporary files, which unlike ours have names. It is locked while
// its job lives, so that the next job can remove one that a kill left behind.
class SpillFolder {
 public:
  explicit SpillFolder(const std::string& parent);
  SpillFolder(const SpillFolder&) = delete;
  SpillFolder& operator=(const SpillFolder&) = delete;
  ~SpillFolder();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  int lock_ = -1;
};

}  // namespace dray::sql
