#include "formats/codecs/hadoop_blocks.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "dray/error.h"
#include "formats/codecs/big_endian.h"

namespace dray::hadoop_blocks {
namespace {

// A chunk must fit this default, both plain and packed.
constexpr std::size_t kHadoopBufferBytes = std::size_t{256} << 10;
constexpr std::size_t kWrittenChunkBytes = kHadoopBufferBytes / 2;
constexpr std::size_t kLargestChunk = std::size_t{16} << 20;
// Neither codec gets more plain bytes out of a packed one.
constexpr std::size_t kLargestRatio = 256;
constexpr std::size_t kLengthBytes = sizeof(std::int32_t);

class BlockStream final : public InputStream {
 public:
  BlockStream(const ChunkCodec& codec, std::unique_ptr<InputStream> packed, std::string name)
      : codec_(&codec), packed_(std::move(packed)), name_(std::move(name)) {}

  std::size_t read(char* into, std::size_t size) override {
    std::size_t done = 0;
    while (done < size) {
      if (!ready_.empty()) {
        const std::size_t copied = ready_.copy(into + done, size - done);
        ready_.remove_prefix(copied);
        done += copied;
        continue;
      }
      if (!find_block()) break;
      read_chunk();
      const std::size_t most = std::min({left_, kLargestChunk, chunk_.size() * kLargestRatio});
      if (most <= size - done) {
        done += unpack({into + done, most});
      } else {
        char* const plain = plain_.room(most);
        ready_ = {plain, unpack({plain, most})};
      }
    }
    return done;
  }

 private:
  // Hadoop ends some files with an empty block, and such files may have been joined.
  bool find_block() {
    while (left_ == 0) {
      const std::optional<std::size_t> length = read_length();
      if (!length) return false;
      left_ = *length;
    }
    return true;
  }

  std::optional<std::size_t> read_length() {
    std::array<char, kLengthBytes> bytes{};
    const std::size_t got = packed_->read(bytes.data(), bytes.size());
    if (got == 0) return std::nullopt;
    if (got < bytes.size()) refuse("it is cut short");
    if (!std::exchange(began_, true)) refuse_other_framing({bytes.data(), bytes.size()});
    const auto length = load_big<std::int32_t>(bytes.data());
    if (length < 0) refuse("it is damaged");
    return length;
  }

  void read_chunk() {
    const std::optional<std::size_t> length = read_length();
    if (!length) refuse("it is cut short");
    if (*length > codec_->most_packed(std::min(left_, kLargestChunk))) {
      refuse(left_ > kLargestChunk ? "it is damaged, or has a chunk of more than 16 MiB"
                                   : "it is damaged");
    }
    chunk_.resize(*length);
    if (packed_->read(chunk_.data(), *length) < *length) refuse("it is cut short");
  }

  std::size_t unpack(std::span<char> to) {
    const std::size_t size = codec_->unpack(chunk_.view(), to).value_or(0);
    if (size == 0) refuse("it is damaged");
    left_ -= size;
    gave_bytes_ = true;
    return size;
  }

  // As a length, each such start is far past what Hadoop writes.
  void refuse_other_framing(std::string_view start) const {
    for (const Foreign& other : codec_->refused) {
      if (!other.magic.starts_with(start)) continue;
      throw Error(
          Code::bad_input, name_,
          fmt::format("the {} data is in {}, which dray does not read", codec_->name, other.name),
          "unpack it with the tool that wrote it, and pipe it in: ... | dray copy - ...");
    }
  }

  [[noreturn]] void refuse(std::string_view reason) const {
    throw Error(Code::bad_input, name_,
                fmt::format("cannot read the {} data: {}{}", codec_->name, reason,
                            gave_bytes_ ? "" : ", or is not in Hadoop's framing"),
                gave_bytes_ ? "fetch or make the file again"
                            : "unpack a bare block with the tool that wrote it; if the file is "
                              "not compressed, add -r compression=none");
  }

  const ChunkCodec* codec_;
  std::unique_ptr<InputStream> packed_;
  std::string name_;
  std::size_t left_ = 0;  // Plain bytes of this block that are still packed.
  Bytes chunk_;
  Bytes plain_;
  std::string_view ready_;
  bool began_ = false;
  bool gave_bytes_ = false;
};

}  // namespace

Buffer compress(const ChunkCodec& codec, std::string_view plain) {
  const std::size_t whole_chunks = plain.size() / kWrittenChunkBytes;
  Bytes packed(whole_chunks * (codec.most_packed(kWrittenChunkBytes) + 2 * kLengthBytes) +
               codec.most_packed(plain.size() % kWrittenChunkBytes) + 2 * kLengthBytes);
  while (!plain.empty()) {
    const std::string_view chunk = plain.substr(0, kWrittenChunkBytes);
    plain.remove_prefix(chunk.size());
    char* const lengths = packed.room(2 * kLengthBytes + codec.most_packed(chunk.size()));
    const std::size_t size = codec.pack(chunk, lengths + 2 * kLengthBytes);
    store_big(store_big(lengths, static_cast<std::int32_t>(chunk.size())),
              static_cast<std::int32_t>(size));
    packed.extend(2 * kLengthBytes + size);
  }
  return packed.finish();
}

std::unique_ptr<InputStream> decompress(const ChunkCodec& codec,
                                        std::unique_ptr<InputStream> packed, std::string name) {
  return std::make_unique<BlockStream>(codec, std::move(packed), std::move(name));
}

bool recognizes(const ChunkCodec& codec, std::string_view head) {
  const auto is_foreign = [&](const Foreign& other) { return head.starts_with(other.magic); };
  if (std::ranges::any_of(codec.refused, is_foreign)) return true;
  if (head.size() <= 2 * kLengthBytes) return false;
  const std::size_t plain = load_big<std::uint32_t>(head.data());
  const std::size_t packed = load_big<std::uint32_t>(head.data() + kLengthBytes);
  return plain <= kHadoopBufferBytes && packed > 0 && packed <= codec.most_packed(plain) &&
         codec.may_begin(head.substr(2 * kLengthBytes), plain);
}

}  // namespace dray::hadoop_blocks
