#include "connectors/files/sink/outlet.h"

#include <utility>

namespace dray::files {
namespace {

// Blocks are compressed on their own. This size just fills one of bzip2's.
constexpr std::size_t kBlockBytes = 896'000;
constexpr std::size_t kSmallestWrite = std::size_t{32} << 10;

}  // namespace

Outlet::Outlet(Shared& shared, std::string name, const Codec* codec)
    : shared_(shared), name_(std::move(name)), codec_(codec) {}

void Outlet::hold_open(std::size_t buffer_bytes) {
  file_ = shared_.destination.create(name_, buffer_bytes);
  exists_ = true;
}

void Outlet::write(std::string_view bytes) {
  if (codec_ == nullptr) return emit(bytes);
  while (!bytes.empty()) {
    const std::string_view fitting = bytes.substr(0, kBlockBytes - uncompressed_.size());
    uncompressed_.append(fitting);
    shared_.uncompressed_bytes += fitting.size();
    bytes.remove_prefix(fitting.size());
    if (uncompressed_.size() == kBlockBytes) submit_block();
  }
}

void Outlet::compress() {
  if (!uncompressed_.empty()) submit_block();
}

void Outlet::store() {
  shared_.unstored_bytes -= unstored_.size();
  const bool held_open = file_ != nullptr;
  write_unstored();
  if (!held_open) std::exchange(file_, nullptr)->suspend();
}

void Outlet::end() {
  // Other tools refuse a compressed file of no bytes.
  if (codec_ != nullptr && !has_block_) submit_block();
  compress();
}

void Outlet::close() {
  write_unstored();
  std::exchange(file_, nullptr)->close();
}

void Outlet::submit_block() {
  has_block_ = true;
  shared_.uncompressed_bytes -= uncompressed_.size();
  shared_.compressors->submit([this, block = uncompressed_.finish()]() -> Workers::Step {
    return [this, packed = codec_->compress(block.view())] { emit(packed.view()); };
  });
}

void Outlet::emit(std::string_view bytes) {
  size_ += bytes.size();
  if (file_ && unstored_.size() + bytes.size() >= kSmallestWrite) {
    store();
    file_->write(bytes);
  } else {
    unstored_.append(bytes);
    shared_.unstored_bytes += bytes.size();
  }
}

void Outlet::write_unstored() {
  if (!file_)
    file_ = exists_ ? shared_.destination.append(name_) : shared_.destination.create(name_, 0);
  exists_ = true;
  file_->write(unstored_.view());
  unstored_ = Bytes();
}

}  // namespace dray::files
