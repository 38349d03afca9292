#include <zstd.h>
#include <zstd_errors.h>

#include <cstdint>
#include <new>
#include <utility>

#include "dray/error.h"
#include "formats/codecs/codecs.h"
#include "formats/codecs/decompressor.h"

namespace dray {
namespace {

class ZstdStream final : public Decompressor {
 public:
  ZstdStream(std::unique_ptr<InputStream> packed, std::string name)
      : Decompressor(std::move(packed), std::move(name), "zstd") {
    if (!state_) throw std::bad_alloc();
  }

 private:
  void start() override {}  // The library goes from frame to frame by itself.

  bool advance(std::span<char>& input, std::span<char>& output) override {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    const std::size_t result = ZSTD_decompressStream(state_.get(), &out, &in);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge) {
      throw Error(Code::limit, name(), "the zstd data needs a window of more than 128 MiB",
                  "pipe it in: zstd -dc --long=31 FILE | dray copy - ...");
    }
    if (ZSTD_isError(result) != 0) refuse(ZSTD_getErrorName(result));
    input = input.subspan(in.pos);
    output = output.subspan(out.pos);
    return result == 0;
  }

  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> state_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

bool recognizes(std::string_view head) {
  if (head.size() < sizeof(std::uint32_t)) return false;
  const auto magic = load<std::uint32_t>(head.data());
  // pzstd begins with a skippable frame.
  return magic == ZSTD_MAGICNUMBER ||
         (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

Buffer compress(std::string_view plain) {
  thread_local const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> state(
      ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!state) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(state.get(), ZSTD_c_checksumFlag, 1);
  const std::size_t most = ZSTD_compressBound(plain.size());
  Bytes packed(most);
  const std::size_t size =
      ZSTD_compress2(state.get(), packed.data(), most, plain.data(), plain.size());
  if (ZSTD_isError(size) != 0) throw Error(Code::internal, "", "zstd compression failed");
  packed.resize(size);
  return packed.finish();
}

}  // namespace

Codec zstd_codec() {
  return {.name = "zstd",
          .extensions = {"zst", "zstd"},
          .recognizes = recognizes,
          .decompress = make_decompressor<ZstdStream>,
          .compress = compress};
}

}  // namespace dray
