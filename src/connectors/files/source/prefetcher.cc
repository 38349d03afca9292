#include "connectors/files/source/prefetcher.h"

#include <algorithm>
#include <utility>

#include "connectors/files/side_by_side.h"
#include "connectors/files/source/inputs.h"

namespace dray::files {

Prefetcher::Prefetcher(const FileOpener& opener, const std::vector<SourceFile>& files)
    : opener_(opener),
      files_(files),
      ahead_(std::min(opener.settings.memory / 4 / kSmallFileBytes, 2 * waiting_threads())),
      workers_(waiting_threads(), 2 * ahead_) {}

std::shared_ptr<const Input> Prefetcher::take(std::size_t position) {
  Fetched fetched;
  {
    const std::scoped_lock lock(mutex_);
    if (auto entry = fetched_.extract(position)) fetched = std::move(entry.mapped());
    // What lies far off is left from an earlier reading.
    const std::size_t reach = ahead_ + opener_.settings.threads;
    std::erase_if(fetched_, [&](const auto& entry) {
      return entry.first + reach < position || entry.first > position + reach;
    });
    if (next_ <= position || next_ > position + reach + 1) next_ = position + 1;
    for (; next_ < files_.size() && next_ <= position + ahead_; ++next_) fetch(next_);
  }
  return fetched.valid() ? fetched.get() : nullptr;
}

void Prefetcher::fetch(std::size_t position) {
  const SourceFile& file = files_[position];
  if (file.is_empty() || file.info.size > kSmallFileBytes || fetched_.contains(position)) return;
  const auto task =
      std::make_shared<std::packaged_task<std::shared_ptr<const Input>()>>([this, &file] {
        return open_input(*opener_.system, file, opener_.options, opener_.settings);
      });
  fetched_[position] = task->get_future();
  workers_.submit([task] {
    (*task)();
    return Workers::Step();
  });
}

}  // namespace dray::files
