#pragma once

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

namespace dray {

// This many bytes past the end of every Buffer and Bytes may be read, so that loops can work in
// whole vector registers.
inline constexpr std::size_t kPadding = 64;

// Immutable, shared bytes. Cheap to copy.
class Buffer {
 public:
  Buffer() = default;
  // `owner` keeps the bytes, and kPadding after them, alive.
  Buffer(std::shared_ptr<const void> owner, const char* data, std::size_t size)
      : owner_(std::move(owner)), data_(data), size_(size) {}
  static Buffer copy_of(std::string_view bytes);

  const char* data() const { return data_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::string_view view() const { return {data_, size_}; }
  Buffer slice(std::size_t offset, std::size_t size) const {
    return {owner_, data_ + offset, size};
  }

  template <class T>
  const T* as() const {
    return reinterpret_cast<const T*>(data_);
  }

 private:
  alignas(kPadding) static constexpr char kNothing[kPadding] = {};
  std::shared_ptr<const void> owner_;
  const char* data_ = kNothing;
  std::size_t size_ = 0;
};

// Growable bytes that are not zeroed. kPadding bytes past the reserved size may be written.
class Bytes {
 public:
  Bytes() = default;
  explicit Bytes(std::size_t capacity) { grow(capacity); }
  Bytes(Bytes&& other) noexcept { *this = std::move(other); }
  Bytes& operator=(Bytes&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
    return *this;
  }
  ~Bytes() { std::free(data_); }

  char* data() { return data_; }
  const char* data() const { return data_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::string_view view() const { return {data_, size_}; }

  // Returns the end, with room for `more` bytes after it. Follow with resize().
  char* room(std::size_t more) {
    if (size_ + more >= capacity_) [[unlikely]] {
      grow(size_ + more);
    }
    return data_ + size_;
  }
  // Adds `more` bytes for the caller to fill.
  char* extend(std::size_t more) {
    char* start = room(more);
    size_ += more;
    return start;
  }
  void resize(std::size_t size) {
    if (size >= capacity_) [[unlikely]] {
      grow(size);
    }
    size_ = size;
  }
  void clear() { size_ = 0; }
  void append(std::string_view bytes) {
    if (!bytes.empty()) std::memcpy(extend(bytes.size()), bytes.data(), bytes.size());
  }
  template <class T>
  void append_value(const T& value) {
    std::memcpy(extend(sizeof value), &value, sizeof value);
  }

  // Hands the bytes over and leaves this empty.
  Buffer finish();

 private:
  void grow(std::size_t needed);

  char* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

// memcpy for short values whose source and target are both padded. Returns the end of the copy.
inline char* copy_padded(char* to, const char* from, std::size_t size) {
  std::memcpy(to, from, 32);
  if (size > 32) {
    std::memcpy(to + 32, from + 32, 32);
    if (size > 64) std::memcpy(to + 64, from + 64, size - 64);
  }
  return to + size;
}

template <class T>
T load(const char* unaligned) {
  T value;
  std::memcpy(&value, unaligned, sizeof value);
  return value;
}

template <class T>
char* store(char* unaligned, const T& value) {
  std::memcpy(unaligned, &value, sizeof value);
  return unaligned + sizeof value;
}

}  // namespace dray
