#include "connectors/files/hdfs/hdfs_file_system.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "clients/hdfs/failures.h"
#include "clients/hdfs/reader.h"
#include "connectors/files/hdfs/access.h"
#include "connectors/files/hdfs/files.h"
#include "connectors/files/paths.h"
#include "connectors/files/rights.h"
#include "dray/values.h"

namespace dray::files {
namespace {

using hadoop::RemoteError;

// One call for a file costs the NameNode about as much as this many entries of a listing.
constexpr std::size_t kEntriesPerCall = 20;

// The NameNode's name for it.
std::string path_of(const std::string& url) {
  if (!is_utf8(url)) throw Error(Code::io, dray::quoted(url), "a name on HDFS must be UTF-8");
  std::string path;
  for (const std::string& segment : segments_of(url)) {
    if (segment == "..") {
      path.erase(std::min(path.rfind('/'), path.size()));
    } else if (segment != ".") {
      path += '/' + segment;
    }
  }
  return path.empty() ? "/" : path;
}

class HdfsFileSystem final : public FileSystem, public Rights {
 public:
  HdfsFileSystem(hdfs::Client& client, hdfs::Layout layout)
      : client_(client), namenode_(client.namenode), layout_(layout) {}

  std::string canonical(const std::string& url) override {
    return client_.config.url() + path_of(url);
  }

  std::optional<FileInfo> info(const std::string& url) override {
    const std::string path = path_of(url);
    const std::optional<hdfs::Status> status = namenode_.status(path);
    return status ? std::optional(info_of(*status, path)) : std::nullopt;
  }

  std::vector<std::optional<FileInfo>> infos(const std::vector<std::string>& urls) override {
    std::map<std::string, std::vector<std::size_t>> by_folder;
    for (std::size_t i = 0; i < urls.size(); ++i) by_folder[parent_of(urls[i])].push_back(i);
    std::vector<std::optional<FileInfo>> found(urls.size());
    for (const auto& [folder, wanted] : by_folder) {
      if (!is_worth_listing(folder, wanted.size())) {
        for (const std::size_t i : wanted) found[i] = info(urls[i]);
        continue;
      }
      const std::vector<FileInfo> entries = list(folder);
      for (const std::size_t i : wanted) {
        const std::string_view name = last_name_of(urls[i]);
        const auto entry = std::ranges::lower_bound(entries, name, {}, &FileInfo::name);
        if (entry != entries.end() && entry->name == name) found[i] = *entry;
      }
    }
    return found;
  }

  std::vector<FileInfo> list(const std::string& folder) override {
    const std::string path = path_of(folder);
    std::vector<FileInfo> entries;
    for (const hdfs::Status& status : namenode_.list(path)) {
      entries.push_back(info_of(status, join(path, status.name)));
    }
    std::ranges::sort(entries, {}, &FileInfo::name);
    return entries;
  }

  bool can_stage_beside(const std::string& folder) override {
    const std::string path = path_of(folder);
    if (path == "/" || !namenode_.grants_all(parent_of(path))) return false;
    const std::optional<hdfs::Status> status = namenode_.status(path);
    return !status || !status->encrypted;  // Nothing can be moved into an encryption zone.
  }

  std::shared_ptr<const RandomAccessFile> open(const std::string& url) override {
    const std::string path = path_of(url);
    return read_hdfs_file(client_, path, namenode_.locate(path));
  }

  // A file of the same size in its place shows only when the source is checked at the job's end.
  std::shared_ptr<const RandomAccessFile> open_listed(const std::string& url,
                                                      const FileInfo& listed) override {
    const std::string path = path_of(url);
    try {
      hdfs::Locations locations = namenode_.locate(path);
      if (locations.is_open) {
        throw Error(Code::io, url, "a program is still writing this file",
                    "wait for it; if it has died, run hdfs debug recoverLease -path " + path);
      }
      if (locations.size != listed.size) return nullptr;
      return read_hdfs_file(client_, path, std::move(locations));
    } catch (const RemoteError& error) {
      if (!hdfs::is_missing(error)) throw;
      return nullptr;
    }
  }

  std::unique_ptr<InputStream> read_stream(const std::string& url) override { no_stream(url); }
  std::unique_ptr<OutputFile> write_stream(const std::string& url) override { no_stream(url); }

  std::unique_ptr<OutputFile> create(const std::string& url,
                                     const CreateOptions& options) override {
    confirm_locks();
    const std::string path = path_of(url);
    const Access access = access_of(options, 0666);
    std::shared_ptr<const hdfs::Lease> lease = client_.lease();
    hdfs::OpenFile file =
        namenode_.create(path, lease->holder(), client_.layout(layout_), access.at_first(), false);
    access.apply(path, file.status);
    return write_hdfs_file(client_, std::move(lease), std::move(file), options.buffer_bytes);
  }

  std::unique_ptr<OutputFile> append(const std::string& url) override {
    confirm_locks();
    std::shared_ptr<const hdfs::Lease> lease = client_.lease();
    hdfs::OpenFile file = namenode_.append(path_of(url), lease->holder(), false);
    return write_hdfs_file(client_, std::move(lease), std::move(file), 0);
  }

  bool make_folder(const std::string& url, const CreateOptions& options) override {
    const std::string path = path_of(url);
    if (namenode_.status(path)) return false;
    confirm_locks();
    const Access access = access_of(options, 0777);
    namenode_.make_folder(path, access.at_first());
    if (!access.is_chosen()) return true;
    if (const std::optional<hdfs::Status> made = namenode_.status(path)) access.apply(path, *made);
    return true;
  }

  void set_permission(const std::string& url, Permission permission) override {
    confirm_locks();
    namenode_.set_permission(path_of(url), permission);
  }

  // The NameNode's log is on disk before it answers.
  void sync_folder(const std::string& /*url*/) override {}

  void rename(const std::string& from, const std::string& to) override {
    confirm_locks();
    namenode_.rename(path_of(from), path_of(to), true);
  }

  bool rename_new(const std::string& from, const std::string& to) override {
    // A folder's name is used again by the next run, unlike a staged file's.
    const std::string path = path_of(from);
    const std::optional<hdfs::Status> status = namenode_.status(path);
    const std::string pinned = status && status->is_folder ? pin(path, *status) : path;
    confirm_locks();
    try {
      namenode_.rename(pinned, path_of(to), false);
      return true;
    } catch (const RemoteError& error) {
      // A file and a folder meet with another exception.
      if (error.is("FileAlreadyExistsException") || (info(from) && info(to))) return false;
      throw;
    }
  }

  bool exchange(const std::string& /*left*/, const std::string& /*right*/) override {
    return false;
  }

  void remove(const std::string& url) override {
    const std::string path = path_of(url);
    const std::optional<hdfs::Status> status = namenode_.status(path);
    const std::string pinned = status ? pin(path, *status) : "";
    const std::vector<std::shared_ptr<LeaseLock>> held = confirm_locks();
    const auto own = std::ranges::find(held, path, &LeaseLock::path);
    if (own != held.end()) (*own)->end_writing();
    try {
      if (status) namenode_.remove(pinned, true);
    } catch (const RemoteError& error) {
      if (!hdfs::is_missing(error)) throw hdfs::explained(error, url, "remove");
    }
    if (own != held.end()) (*own)->forget();
  }

  void remove_folder_if_empty(const std::string& url) override {
    const std::string path = path_of(url);
    const std::optional<hdfs::Status> status = namenode_.status(path);
    if (!status || !status->is_folder || status->children > 0) return;
    confirm_locks();
    try {
      namenode_.remove(path, false);
    } catch (const RemoteError& error) {
      if (!error.is("PathIsNotEmptyDirectoryException")) throw;
    }
  }

  std::unique_ptr<LockedFile> try_lock(const std::string& url) override {
    const std::shared_ptr<LeaseLock> lock = LeaseLock::try_lock(client_, path_of(url));
    if (!lock) return nullptr;
    const std::scoped_lock guard(mutex_);
    std::erase_if(locks_, [](const auto& old) { return old.expired(); });
    locks_.push_back(lock);
    return share_lock(lock);
  }

  bool is_locked(const std::string& url) override {
    return LeaseLock::is_locked(client_, path_of(url));
  }

  bool may_change(const std::string& url) override { return namenode_.grants_all(path_of(url)); }

  bool is_sticky(const std::string& url) override {
    const std::optional<hdfs::Status> status = namenode_.status(path_of(url));
    return status && (status->permission & 01000) != 0;
  }

  bool owns(const std::string& url) override {
    const std::string path = path_of(url);
    const std::optional<hdfs::Status> status = namenode_.status(path);
    if (!status || status->owner == hadoop::user_name()) return true;
    try {
      // No call tells who is a superuser, but only one may do this, which changes nothing.
      namenode_.set_permission(path, status->permission);
      return true;
    } catch (const RemoteError& error) {
      if (!hdfs::is_denied(error)) throw;
      return false;
    }
  }

  void share(const std::string& url) override {
    const std::string path = path_of(url);
    const Permission outer = sharing_around(client_, path);
    if (shared_bits(outer, true) == 0) return;
    const std::optional<hdfs::Status> status = namenode_.status(path);
    if (!status) return;
    const Permission wanted = status->permission | shared_bits(outer, status->is_folder);
    if (wanted != status->permission) set_permission(url, wanted);
  }

 private:
  [[noreturn]] static void no_stream(const std::string& url) {
    throw Error(Code::internal, url, "HDFS has no pipes");
  }

  FileInfo info_of(const hdfs::Status& status, const std::string& path) {
    // A listing leaves out the block that is being written. Such a file must not pass for empty.
    const bool only_seems_empty = !status.is_folder && status.size == 0 && is_open(path);
    return {.name = status.name,
            .kind = status.is_folder ? FileInfo::Kind::folder : FileInfo::Kind::file,
            .size = only_seems_empty ? 1 : status.size,
            .modified = static_cast<std::int64_t>(status.modified) * 1'000'000,
            .id = status.id};
  }

  bool is_open(const std::string& path) {
    try {
      return namenode_.locate(path).is_open;
    } catch (const RemoteError& error) {
      if (!hdfs::is_missing(error) && !hdfs::is_denied(error)) throw;
      return false;
    }
  }

  bool is_worth_listing(const std::string& folder, std::size_t wanted) {
    if (wanted < kEntriesPerCall) return false;
    const std::optional<hdfs::Status> status = namenode_.status(path_of(folder));
    return status && status->is_folder && status->children <= wanted * kEntriesPerCall;
  }

  Access access_of(const CreateOptions& options, Permission usual) const {
    return {client_, options.like.empty() ? "" : path_of(options.like), options.permission, usual};
  }

  // A path that can only ever mean this very file or folder. However late a call arrives, it
  // then cannot hit what the lock's next holder has made under the same name.
  std::string pin(const std::string& path, const hdfs::Status& status) {
    const std::string by_id = "/.reserved/.inodes/" + std::to_string(status.id);
    try {
      // Behind a router, the number may lead into another cluster.
      const std::optional<hdfs::Status> twin = namenode_.status(by_id);
      return twin && twin->modified == status.modified && twin->owner == status.owner ? by_id
                                                                                      : path;
    } catch (const RemoteError&) {
      return path;
    }
  }

  std::vector<std::shared_ptr<LeaseLock>> confirm_locks() {
    std::vector<std::shared_ptr<LeaseLock>> held;
    {
      const std::scoped_lock guard(mutex_);
      for (const std::weak_ptr<LeaseLock>& lock : locks_) {
        if (auto alive = lock.lock()) held.push_back(std::move(alive));
      }
    }
    for (const auto& lock : held) lock->confirm();
    return held;
  }

  hdfs::Client& client_;
  hdfs::NameNode& namenode_;
  hdfs::Layout layout_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<LeaseLock>> locks_;
};

}  // namespace

std::unique_ptr<FileSystem> hdfs_file_system(hdfs::Client& client, hdfs::Layout layout) {
  return std::make_unique<HdfsFileSystem>(client, layout);
}

}  // namespace dray::files
