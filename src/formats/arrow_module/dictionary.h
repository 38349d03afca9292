#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace dray::columnar {

// The distinct values of a column chunk. Floating-point values differ where their bits do.
template <class T>
class Dictionary {
 public:
  // Writes each value's index, or returns false where plain values would serve better.
  bool build(std::span<const T> values, std::uint32_t* indices) {
    if (!repeats_in_sample(values)) return false;
    for (const T& value : values) {
      *indices++ = index_of(value);
      if (bytes_ > kMaxBytes || entries_.size() > values.size() / 2) return false;
    }
    return true;
  }

  std::span<const T> entries() const { return entries_; }

 private:
  static constexpr bool kIsText = std::is_same_v<T, std::string_view>;
  static constexpr std::size_t kMaxBytes = std::size_t{1} << 20;
  static constexpr std::uint64_t kGoldenRatio = 0x9E37'79B9'7F4A'7C15;

  // Among s values drawn from d distinct ones, about s * s / 2d are repeats. So 4 * sqrt(n) of n
  // values hold 32 repeats where d is n / 4, which is about where a dictionary begins to pay.
  bool repeats_in_sample(std::span<const T> values) {
    if (values.empty()) return false;
    const auto stride = static_cast<std::size_t>(std::sqrt(values.size()) / 4) + 1;
    const std::size_t drawn = values.size() / stride;
    for (std::size_t i = 0; i < drawn; ++i) {
      // A fixed place in each stride would keep in step with periodic data.
      index_of(values[i * stride + (i * i * kGoldenRatio >> 32) % stride]);
    }
    return drawn - entries_.size() >= std::min<std::size_t>(32, drawn / 2);
  }

  static std::uint64_t hash(const T& value) {
    if constexpr (kIsText) {
      return XXH3_64bits(value.data(), value.size());
    } else {
      return XXH3_64bits(&value, sizeof value);
    }
  }

  static bool same(const T& left, const T& right) {
    if constexpr (std::is_floating_point_v<T>) {
      using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
      return std::bit_cast<Bits>(left) == std::bit_cast<Bits>(right);
    } else {
      return left == right;
    }
  }

  std::uint32_t& slot_of(const T& value) {
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t at = hash(value) & mask;; at = (at + 1) & mask) {
      if (slots_[at] == 0 || same(entries_[slots_[at] - 1], value)) return slots_[at];
    }
  }

  std::uint32_t index_of(const T& value) {
    std::uint32_t& slot = slot_of(value);
    return slot != 0 ? slot - 1 : add(value, slot);
  }

  [[gnu::noinline]] std::uint32_t add(const T& value, std::uint32_t& slot) {
    entries_.push_back(value);
    const auto count = static_cast<std::uint32_t>(entries_.size());
    slot = count;
    if constexpr (kIsText) {
      bytes_ += value.size() + sizeof(std::uint32_t);
    } else {
      bytes_ += sizeof value;
    }
    // Kept sparse, since every collision is a mispredicted branch.
    if (entries_.size() * 4 > slots_.size()) {
      slots_.assign(slots_.size() * 4, 0);
      for (std::uint32_t i = 0; i < count; ++i) slot_of(entries_[i]) = i + 1;
    }
    return count - 1;
  }

  std::vector<T> entries_;
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(4096);  // An index plus 1, or 0.
  std::size_t bytes_ = 0;
};

}  // namespace dray::columnar
