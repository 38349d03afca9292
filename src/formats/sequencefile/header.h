#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "dray/format.h"

namespace dray::sequencefile {

inline constexpr std::string_view kMagic = "SEQ\x06";
inline constexpr std::size_t kSyncBytes = 16;

// A file begins like this. Names and metadata are Texts, flags are bytes, and the count an int32.
//
//   SEQ 6 | key class | value class | compressed? | in blocks? | [codec] | count, metadata | sync
struct Header {
  std::array<std::string, 2> classes;  // Of the key and the value.
  const Codec* codec = nullptr;
  bool in_blocks = false;  // Else a codec packs each value on its own.
  std::string marker;      // -1 as an int32, then the sync bytes.
  std::size_t size = 0;    // As it was read.

  // Throws Code::bad_input.
  static Header read(const Input& input);
  // With new sync bytes.
  static Header make(std::array<std::string, 2> classes, const Codec* codec, bool in_blocks);

  Buffer bytes() const;
};

// The error for a file that breaks the format's rules.
[[noreturn]] void refuse_damaged(const std::string& file, std::string_view problem);

}  // namespace dray::sequencefile
