#include "dray/buffer.h"

#include <algorithm>
#include <new>

namespace dray {

Buffer Buffer::copy_of(std::string_view bytes) {
  Bytes copy(bytes.size());
  copy.append(bytes);
  return copy.finish();
}

Buffer Bytes::finish() {
  if (data_ == nullptr) return {};
  char* data = std::exchange(data_, nullptr);
  capacity_ = 0;
  return {std::shared_ptr<void>(data, std::free), data, std::exchange(size_, 0)};
}

void Bytes::grow(std::size_t needed) {
  const std::size_t capacity = std::max({needed + 1, capacity_ + capacity_ / 2, kPadding});
  void* grown = std::realloc(data_, capacity + kPadding);
  if (grown == nullptr) throw std::bad_alloc();
  data_ = static_cast<char*>(grown);
  capacity_ = capacity;
}

}  // namespace dray
