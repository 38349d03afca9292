#pragma once

#include <algorithm>
#include <cstdint>

namespace dray::files {

// Tells how many bytes of batches a part can still take, from what earlier ones became in their
// file. It depends on no timing, so the same job cuts the same parts.
class PartSize {
 public:
  explicit PartSize(std::uint64_t wanted) : wanted_(static_cast<double>(wanted)) {}

  // Once this is used up, measure the part.
  double room() const {
    return std::min((kAim * wanted_ - size_) * ratio_, kLongestStep) - unseen_;
  }
  void add(double batch_bytes) { unseen_ += batch_bytes; }
  bool is_empty() const { return seen_ + unseen_ == 0; }
  bool is_measured() const { return unseen_ == 0; }

  void measure(std::uint64_t size) {
    seen_ += unseen_;
    unseen_ = 0;
    size_ = static_cast<double>(size);
    ratio_ = seen_ / std::max(size_, 1.0);
  }
  bool is_full() const { return size_ >= kEnough * wanted_; }
  void start_next() { seen_ = unseen_ = size_ = 0; }

 private:
  static constexpr double kAim = 0.97;
  static constexpr double kEnough = 0.9;
  static constexpr double kLongestStep = 128 << 20;  // The data may change on the way.

  double wanted_;
  double ratio_ = 1.0 / 8;  // Bytes of batches for a byte in the file. Low, until it is known.
  double size_ = 0;
  double seen_ = 0;  // The bytes of batches that made `size_`, and those since.
  double unseen_ = 0;
};

}  // namespace dray::files
