#pragma once

#include <cstddef>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "connectors/files/source/open_file.h"
#include "dray/workers.h"

namespace dray::files {

// Reads a cluster's small files ahead of their readers, so that the round trips overlap.
// Thread-safe.
class Prefetcher {
 public:
  Prefetcher(const FileOpener& opener, const std::vector<SourceFile>& files);

  // The file at that position, if it was read ahead. Starts on those that follow it.
  std::shared_ptr<const Input> take(std::size_t position);

 private:
  using Fetched = std::future<std::shared_ptr<const Input>>;

  void fetch(std::size_t position);

  const FileOpener& opener_;
  const std::vector<SourceFile>& files_;
  std::size_t ahead_;
  std::mutex mutex_;
  std::size_t next_ = 0;
  std::map<std::size_t, Fetched> fetched_;
  Workers workers_;
};

}  // namespace dray::files
