#include <lz4.h>
#include <lz4frame.h>

#include <array>
#include <new>
#include <utility>

#include "formats/codecs/codecs.h"
#include "formats/codecs/decompressor.h"
#include "formats/codecs/hadoop_blocks.h"

namespace dray {
namespace {

constexpr std::string_view kFrameMagic = "\x04\x22\x4D\x18";
constexpr auto kRefused =
    std::to_array<hadoop_blocks::Foreign>({{"\x02\x21\x4C\x18", "lz4's legacy frame format"},
                                           {"LZ4Block", "the block stream format of lz4-java"}});

std::size_t most_packed(std::size_t plain_size) {
  return static_cast<std::size_t>(LZ4_compressBound(static_cast<int>(plain_size)));
}

std::size_t pack(std::string_view plain, char* to) {
  const auto size = static_cast<int>(plain.size());
  return static_cast<std::size_t>(
      LZ4_compress_default(plain.data(), to, size, LZ4_compressBound(size)));
}

std::optional<std::size_t> unpack(std::string_view packed, std::span<char> to) {
  const int size = LZ4_decompress_safe(packed.data(), to.data(), static_cast<int>(packed.size()),
                                       static_cast<int>(to.size()));
  if (size < 0) return std::nullopt;
  return size;
}

// The first token counts some literals, as there is nothing yet to repeat.
bool may_begin(std::string_view start, std::size_t /*block_size*/) {
  return (start[0] & 0xF0) != 0;
}

constexpr hadoop_blocks::ChunkCodec kLz4{"lz4", kRefused, most_packed, pack, unpack, may_begin};

// What the lz4 program writes.
class FrameStream final : public Decompressor {
 public:
  FrameStream(std::unique_ptr<InputStream> packed, std::string name)
      : Decompressor(std::move(packed), std::move(name), "lz4") {
    if (LZ4F_isError(LZ4F_createDecompressionContext(&state_, LZ4F_VERSION)) != 0) {
      throw std::bad_alloc();
    }
  }
  ~FrameStream() override { LZ4F_freeDecompressionContext(state_); }

 private:
  void start() override {}  // The library goes from frame to frame by itself.

  bool advance(std::span<char>& input, std::span<char>& output) override {
    std::size_t taken = input.size();
    std::size_t given = output.size();
    const std::size_t result =
        LZ4F_decompress(state_, output.data(), &given, input.data(), &taken, nullptr);
    if (LZ4F_isError(result) != 0) refuse("it is damaged");
    input = input.subspan(taken);
    output = output.subspan(given);
    return result == 0;
  }

  LZ4F_dctx* state_ = nullptr;
};

// A stream whose first bytes have been looked at.
class PeekedStream final : public InputStream {
 public:
  PeekedStream(std::unique_ptr<InputStream> stream, std::size_t size)
      : stream_(std::move(stream)), head_(size, '\0') {
    head_.resize(stream_->read(head_.data(), size));
  }

  std::string_view head() const { return head_; }

  std::size_t read(char* into, std::size_t size) override {
    const std::size_t copied = head_.copy(into, size);
    head_.erase(0, copied);
    return copied + stream_->read(into + copied, size - copied);
  }

 private:
  std::unique_ptr<InputStream> stream_;
  std::string head_;
};

std::unique_ptr<InputStream> read_either(std::unique_ptr<InputStream> packed, std::string name) {
  auto peeked = std::make_unique<PeekedStream>(std::move(packed), kFrameMagic.size());
  if (peeked->head() == kFrameMagic) {
    return make_decompressor<FrameStream>(std::move(peeked), std::move(name));
  }
  return decompress(kLz4, std::move(peeked), std::move(name));
}

}  // namespace

Codec lz4_codec() {
  return {.name = "lz4",
          .extensions = {"lz4"},
          .recognizes =
              [](std::string_view head) {
                return head.starts_with(kFrameMagic) || recognizes(kLz4, head);
              },
          .decompress = read_either,
          .compress = [](std::string_view plain) { return compress(kLz4, plain); }};
}

}  // namespace dray
