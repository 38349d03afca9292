#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "dray/buffer.h"
#include "dray/stream.h"

// Hadoop's framing for snappy and lz4. A file is any number of blocks, with lengths as int32:
//
//   plain length of the block | packed length, chunk | packed length, chunk | ...
namespace dray::hadoop_blocks {

// How another tool's framing of the same codec begins.
struct Foreign {
  std::string_view magic;
  std::string_view name;
};

// A codec that packs one chunk at a time.
struct ChunkCodec {
  std::string_view name;
  std::span<const Foreign> refused;
  std::size_t (*most_packed)(std::size_t plain_size);
  // Returns the packed size. `to` has room for most_packed().
  std::size_t (*pack)(std::string_view plain, char* to);
  // Returns the plain size; none if the chunk is damaged or does not fit.
  std::optional<std::size_t> (*unpack)(std::string_view packed, std::span<char> to);
  // Whether a chunk of a block of that plain size may begin with these few bytes.
  bool (*may_begin)(std::string_view start, std::size_t block_size);
};

// Gives no bytes for no bytes, since Hadoop takes an empty block for the end of the file.
Buffer compress(const ChunkCodec& codec, std::string_view plain);

// `codec` must outlive the result.
std::unique_ptr<InputStream> decompress(const ChunkCodec& codec,
                                        std::unique_ptr<InputStream> packed, std::string name);

// There is no magic, but no text begins with two lengths as small as those of Hadoop's blocks.
bool recognizes(const ChunkCodec& codec, std::string_view head);

}  // namespace dray::hadoop_blocks
