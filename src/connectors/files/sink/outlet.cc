#include "connectors/files/sink/outlet.h"

#include <algorithm>
#include <utility>

namespace dray::files {
namespace {

// Blocks are compressed on their own. This size just fills one of bzip2's.
constexpr std::size_t kBlockBytes = 896'000;
constexpr std::size_t kSmallestWrite = std::size_t{32} << 10;
constexpr std::size_t kWriteBehindBytes = std::size_t{8} << 20;

}  // namespace

Outlet::Outlet(Shared& shared, std::string name, const Codec* codec)
    : shared_(shared),
      name_(std::move(name)),
      codec_(codec),
      splicer_(codec != nullptr && codec->splicer ? codec->splicer() : nullptr) {}

void Outlet::open() {
  buffer_bytes_ = std::min(kWriteBehindBytes, shared_.spare_buffer_bytes);
  shared_.spare_buffer_bytes -= buffer_bytes_;
  file_ = shared_.create(name_, buffer_bytes_);
}

void Outlet::write(std::string_view bytes) {
  if (codec_ == nullptr) return emit(bytes);
  while (!bytes.empty()) {
    const std::string_view fitting = bytes.substr(0, kBlockBytes - uncompressed_.size());
    uncompressed_.append(fitting);
    bytes.remove_prefix(fitting.size());
    if (uncompressed_.size() == kBlockBytes) submit_block();
  }
}

void Outlet::compress() {
  if (!uncompressed_.empty()) submit_block();
}

void Outlet::end_stream() {
  compress();
  if (!splicer_) return;
  shared_.compressors->submit(
      [this]() -> Workers::Step { return [this] { emit(splicer_->end()); }; });
}

void Outlet::end() {
  // Other tools refuse a compressed file of no bytes.
  if (codec_ != nullptr && !has_block_) submit_block();
  end_stream();
}

void Outlet::close() {
  if (!file_) file_ = shared_.create(name_, 0);
  store();
  std::exchange(file_, nullptr)->close();
}

void Outlet::submit_block() {
  has_block_ = true;
  shared_.compressors->submit([this, block = uncompressed_.finish()]() -> Workers::Step {
    return [this, size = block.size(), packed = codec_->compress(block.view())] {
      emit(splicer_ ? splicer_->add(packed.view(), size) : packed.view());
    };
  });
}

void Outlet::emit(std::string_view bytes) {
  size_ += bytes.size();
  if (unstored_.size() + bytes.size() < (file_ ? kSmallestWrite : shared_.small_bytes)) {
    return unstored_.append(bytes);
  }
  if (!file_) open();
  store();
  file_->write(bytes);
}

void Outlet::store() {
  if (!unstored_.empty()) file_->write(std::exchange(unstored_, {}).view());
}

}  // namespace dray::files
