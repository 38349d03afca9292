#include "engine/sql/spill_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "dray/digest.h"
#include "dray/error.h"

namespace dray::sql {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPrefix = "dray-spill-";

// Returns -1 unless the folder is this user's, still exists and was free.
int lock_folder(const char* path) {
  const int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  struct stat status{};
  if (folder < 0 || (flock(folder, LOCK_EX | LOCK_NB) == 0 && fstat(folder, &status) == 0 &&
                     status.st_uid == geteuid() && status.st_nlink > 0)) {
    return folder;
  }
  close(folder);
  return -1;
}

void remove_locked(const fs::path& path, int lock) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
  close(lock);
}

}  // namespace

SpillFolder::SpillFolder(const std::string& parent) {
  std::error_code unlisted;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent, unlisted)) {
    if (!entry.path().filename().string().starts_with(kPrefix)) continue;
    if (const int lock = lock_folder(entry.path().c_str()); lock >= 0) {
      remove_locked(entry.path(), lock);
    }
  }
  // Another job's sweep may take a new folder before it is locked.
  for (int tries = 0; tries < 3 && lock_ < 0; ++tries) {
    path_ = parent + "/" + kPrefix + random_id();
    if (mkdir(path_.c_str(), 0700) != 0) break;
    lock_ = lock_folder(path_.c_str());
  }
  if (lock_ < 0) {
    throw Error(Code::io, parent, system_error(parent, "create a temporary folder").problem(),
                "name another with --temp-dir");
  }
}

SpillFolder::~SpillFolder() { remove_locked(path_, lock_); }

}  // namespace dray::sql
