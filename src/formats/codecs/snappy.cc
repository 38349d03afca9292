#include <snappy.h>

#include <algorithm>
#include <array>
#include <utility>

#include "formats/codecs/codecs.h"
#include "formats/codecs/hadoop_blocks.h"

namespace dray {
namespace {

using namespace std::string_view_literals;

constexpr auto kRefused = std::to_array<hadoop_blocks::Foreign>(
    {{"\xFF\x06\x00\x00sNaPpY"sv, "snappy's own framing format (.sz)"},
     {"\x82SNAPPY\x00"sv, "the stream format of snappy-java"}});

std::size_t pack(std::string_view plain, char* to) {
  std::size_t size = 0;
  snappy::RawCompress(plain.data(), plain.size(), to, &size);
  return size;
}

std::optional<std::size_t> unpack(std::string_view packed, std::span<char> to) {
  std::size_t size = 0;
  const bool fits =
      snappy::GetUncompressedLength(packed.data(), packed.size(), &size) && size <= to.size();
  if (!fits || !snappy::RawUncompress(packed.data(), packed.size(), to.data())) return std::nullopt;
  return size;
}

// A chunk begins with its plain size. Only a long block has several.
bool may_begin(std::string_view start, std::size_t block_size) {
  constexpr std::size_t kFullChunk = 218'422;
  std::size_t size = 0;
  return snappy::GetUncompressedLength(start.data(), start.size(), &size) &&
         size == std::min(block_size, kFullChunk);
}

constexpr hadoop_blocks::ChunkCodec kSnappy{"snappy", kRefused, snappy::MaxCompressedLength,
                                            pack,     unpack,   may_begin};

}  // namespace

Codec snappy_codec() {
  return {.name = "snappy",
          .extensions = {"snappy"},
          .recognizes = [](std::string_view head) { return recognizes(kSnappy, head); },
          .decompress =
              [](std::unique_ptr<InputStream> packed, std::string name) {
                return decompress(kSnappy, std::move(packed), std::move(name));
              },
          .compress = [](std::string_view plain) { return compress(kSnappy, plain); }};
}

}  // namespace dray
