#include "connectors/files/local/disk_file.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "dray/error.h"
#include "dray/workers.h"

namespace dray::files {
namespace {

// A huge page, which the kernel pins for a direct write in one step instead of 512.
constexpr std::size_t kBlockBytes = std::size_t{2} << 20;
constexpr std::size_t kMostBlocks = 4;
// What goes through the page cache first. A multiple of any device's sector.
constexpr std::size_t kSmallFileBytes = std::size_t{1} << 20;

using Block = std::unique_ptr<char, void (*)(void*)>;

Block allocate_block() {
  Block block(static_cast<char*>(std::aligned_alloc(kBlockBytes, kBlockBytes)), std::free);
  if (!block) throw std::bad_alloc();
  ::madvise(block.get(), kBlockBytes, MADV_HUGEPAGE);
  return block;
}

class DiskFile final : public OutputFile {
 public:
  DiskFile(Descriptor descriptor, std::size_t buffer_bytes)
      : descriptor_(std::move(descriptor)),
        block_count_(std::min(buffer_bytes / kBlockBytes, kMostBlocks)) {}

  void write(std::string_view bytes) override {
    if (block_count_ < 2) return descriptor_.write(bytes);
    if (!behind_) {
      const std::string_view plain = bytes.substr(0, kSmallFileBytes - plain_bytes_);
      descriptor_.write(plain);
      plain_bytes_ += plain.size();
      bytes.remove_prefix(plain.size());
      if (bytes.empty()) return;
      direct_ = descriptor_.set_direct(true);
      behind_.emplace(1, block_count_ - 1);
    }
    while (!bytes.empty()) bytes.remove_prefix(fill_block(bytes));
  }

  void close() override {
    flush();
    descriptor_.sync();
    descriptor_.close();
  }

  void suspend() override {
    flush();
    descriptor_.close();
  }

 private:
  // The blocks are a ring with one more than can be pending, so the next one is always free.
  std::size_t fill_block(std::string_view bytes) {
    if (current_ == blocks_.size()) blocks_.push_back(allocate_block());
    char* block = blocks_[current_].get();
    const std::size_t taken = std::min(bytes.size(), kBlockBytes - filled_);
    std::memcpy(block + filled_, bytes.data(), taken);
    filled_ += taken;
    if (filled_ == kBlockBytes) {
      behind_->submit([this, block] {
        descriptor_.write({block, kBlockBytes});
        return Workers::Step();
      });
      current_ = (current_ + 1) % block_count_;
      filled_ = 0;
    }
    return taken;
  }

  void flush() {
    if (!behind_) return;
    behind_->drain();
    if (filled_ == 0) return;
    if (direct_ && !descriptor_.set_direct(false)) throw system_error(descriptor_.path(), "write");
    descriptor_.write({blocks_[current_].get(), std::exchange(filled_, 0)});
  }

  Descriptor descriptor_;
  std::size_t block_count_;
  std::size_t plain_bytes_ = 0;
  bool direct_ = false;
  std::vector<Block> blocks_;
  std::size_t current_ = 0;
  std::size_t filled_ = 0;
  std::optional<Workers> behind_;  // Last, so that it stops before the blocks are freed.
};

}  // namespace

std::unique_ptr<OutputFile> write_disk_file(Descriptor descriptor, std::size_t buffer_bytes) {
  return std::make_unique<DiskFile>(std::move(descriptor), buffer_bytes);
}

}  // namespace dray::files
