#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dray/stream.h"

namespace dray {

struct FileInfo {
  enum class Kind : std::uint8_t { file, folder, stream };  // A stream is a pipe or a device.

  std::string name;  // Within its folder; set by list().
  Kind kind = Kind::file;
  std::uint64_t size = 0;
  std::int64_t modified = 0;  // Nanoseconds since 1970.
  std::uint64_t id = 0;       // Survives a rename; differs for a file that took another's place.
  bool link = false;          // Set by list(). The other fields describe what the link leads to.
  bool dangling = false;      // It leads nowhere.

  bool is_same_version(const FileInfo& other) const {
    return id == other.id && size == other.size && modified == other.modified;
  }
};

// Only ever grows at its end. Destroying an open one may lose its last writes, and removes nothing.
class OutputFile : public OutputStream {
 public:
  // The bytes then survive a power loss. The name does once its folder is synced.
  virtual void close() = 0;
  // Closes without waiting for the disk. FileSystem::append() and close() make up for that.
  virtual void suspend() = 0;
};

using Permission = std::uint16_t;  // As chmod takes it: 0644.

// For a new file or folder. By default it gets what the umask leaves.
struct CreateOptions {
  std::string like;  // Take the permissions of this path, and its owner if that is allowed.
  std::optional<Permission> permission;  // Exactly these, whatever the umask and `like` say.
  // Memory that the file may use, once it is large, to write behind the caller's back.
  std::size_t buffer_bytes = 0;
};

// A file that one holder at a time appends to. The lock ends with this object or its process.
class LockedFile {
 public:
  virtual ~LockedFile() = default;
  virtual std::string read() const = 0;
  virtual void append(std::string_view bytes) = 0;
  virtual void sync() = 0;
};

// Every file that dray lists, reads, writes, renames or locks goes through this. Thread-safe.
// On a cluster a path is a whole URL, so that it names one file anywhere: hdfs://nn:8020/a/b.
// Failures throw Code::io. A change to a folder survives a power loss after sync_folder().
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  // Absolute, with links followed as far as they exist.
  virtual std::string canonical(const std::string& path) = 0;
  virtual std::optional<FileInfo> info(const std::string& path) = 0;
  // The same for many paths, which a cluster answers with a few listings.
  virtual std::vector<std::optional<FileInfo>> infos(const std::vector<std::string>& paths) {
    std::vector<std::optional<FileInfo>> found;
    for (const std::string& path : paths) found.push_back(info(path));
    return found;
  }
  // Sorted by name, as bytes.
  virtual std::vector<FileInfo> list(const std::string& folder) = 0;
  // Whether this user may make names beside `folder` and move files from there into it.
  virtual bool can_stage_beside(const std::string& folder) = 0;

  virtual std::shared_ptr<const RandomAccessFile> open(const std::string& path) = 0;
  // Null if the file is found to differ from `listed`. A cluster may answer from its listing, and
  // then gives the bytes that were listed or fails.
  virtual std::shared_ptr<const RandomAccessFile> open_listed(const std::string& path,
                                                              const FileInfo& listed) {
    const std::optional<FileInfo> now = info(path);
    return now && now->is_same_version(listed) ? open(path) : nullptr;
  }
  // For a Kind::stream.
  virtual std::unique_ptr<InputStream> read_stream(const std::string& path) = 0;
  virtual std::unique_ptr<OutputFile> write_stream(const std::string& path) = 0;

  // Refuses a path that exists, and makes no folders.
  virtual std::unique_ptr<OutputFile> create(const std::string& path,
                                             const CreateOptions& options) = 0;
  virtual std::unique_ptr<OutputFile> append(const std::string& path) = 0;
  // False, with nothing changed, if the path exists.
  virtual bool make_folder(const std::string& path, const CreateOptions& options) = 0;
  virtual void set_permission(const std::string& path, Permission permission) = 0;
  virtual void sync_folder(const std::string& path) = 0;

  // These three are atomic. rename() replaces a file.
  virtual void rename(const std::string& from, const std::string& to) = 0;
  // False if `to` exists.
  [[nodiscard]] virtual bool rename_new(const std::string& from, const std::string& to) = 0;
  // Swaps two folders. False, with nothing changed, if this file system cannot.
  [[nodiscard]] virtual bool exchange(const std::string& left, const std::string& right) = 0;

  // A file, or a folder with all in it. Follows no link. A missing path is no failure.
  virtual void remove(const std::string& path) = 0;
  virtual void remove_folder_if_empty(const std::string& path) = 0;

  // Creates the file if it is missing. Null while another holds it, and if its folder is missing.
  // Only the holder may remove the file, which frees the path for the next. A cluster takes the
  // lock from a holder that it no longer hears: this object then refuses every further change.
  virtual std::unique_ptr<LockedFile> try_lock(const std::string& path) = 0;
  virtual bool is_locked(const std::string& path) = 0;
};

// This machine's files. The path "-" is a stream: stdin or stdout.
FileSystem& local_file_system();

}  // namespace dray
