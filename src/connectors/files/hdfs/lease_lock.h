#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "clients/hdfs/writer.h"
#include "dray/file_system.h"

namespace dray::files {

// A lock on HDFS is the lease on an open file, which the NameNode gives to one holder at a time.
// It passes on when its holder is proven dead, or when the NameNode has not heard from the holder
// for a minute. That one may still be alive, so it must confirm() before each change.
class LeaseLock final : public LockedFile {
 public:
  // See FileSystem::try_lock() and is_locked().
  static std::unique_ptr<LeaseLock> try_lock(hdfs::Client& client, const std::string& path);
  static bool is_locked(hdfs::Client& client, const std::string& path);

  LeaseLock(hdfs::Client& client, std::string path);
  ~LeaseLock() override;

  const std::string& path() const { return path_; }

  std::string read() const override { return contents_; }
  void append(std::string_view bytes) override;
  void sync() override;

  // Throws unless the lock was held all along and will be for some time yet. Thread-safe.
  void confirm();
  // To be called before and after the file is removed.
  void end_writing();
  void forget();

 private:
  enum class State : std::uint8_t { free, held, lost };

  bool acquire();
  void take_over();
  void write(std::string_view bytes, bool sync);
  void rewrite();
  void confirm_held();

  hdfs::Client& client_;
  std::string path_;
  hdfs::Lease lease_;
  std::string contents_;
  std::mutex mutex_;
  State state_ = State::free;
  hdfs::OpenFile file_;
  std::unique_ptr<hdfs::FileWriter> writer_;  // Null after a failure.
  std::chrono::nanoseconds confirmed_{};
};

}  // namespace dray::files
