#pragma once

#include <bit>
#include <cstdint>

#include "dray/buffer.h"

// Numbers as Java writes them.
namespace dray {

template <class T>
T with_bytes_reversed(T value) {
  static_assert(std::endian::native == std::endian::little);
  if constexpr (sizeof(T) == 8) {
    return std::bit_cast<T>(__builtin_bswap64(std::bit_cast<std::uint64_t>(value)));
  } else if constexpr (sizeof(T) == 4) {
    return std::bit_cast<T>(__builtin_bswap32(std::bit_cast<std::uint32_t>(value)));
  } else if constexpr (sizeof(T) == 2) {
    return std::bit_cast<T>(__builtin_bswap16(std::bit_cast<std::uint16_t>(value)));
  } else {
    return value;
  }
}

template <class T>
T load_big(const char* from) {
  return with_bytes_reversed(load<T>(from));
}

template <class T>
char* store_big(char* to, T value) {
  return store(to, with_bytes_reversed(value));
}

template <class T>
void append_big(Bytes& out, T value) {
  out.append_value(with_bytes_reversed(value));
}

}  // namespace dray
