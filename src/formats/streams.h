#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "dray/buffer.h"
#include "dray/source.h"
#include "dray/stream.h"

// For the formats that find their splits by reading a file from its start.
namespace dray {

// A larger split does not keep its bytes.
inline constexpr std::size_t kLargestKeptSplit = std::size_t{32} << 20;

// Where such a split lies.
struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t number = 0;  // Of its first line or record.
  std::uint64_t size = 0;

  std::string text() const;  // For Split::where.
  // Throws Code::internal if the split cannot be read.
  static Extent of(const Split& split, const std::string& file);
};

// Both stop at the end of the stream.
void append_from(InputStream& stream, std::size_t size, Bytes& bytes);
void discard(InputStream& stream, std::uint64_t size);

std::unique_ptr<InputStream> read_range(std::shared_ptr<const RandomAccessFile> file,
                                        std::uint64_t start, std::uint64_t size);

}  // namespace dray
