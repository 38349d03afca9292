#include <bzlib.h>

#include <new>
#include <utility>

#include "dray/error.h"
#include "formats/codecs/codecs.h"
#include "formats/codecs/decompressor.h"

namespace dray {
namespace {

class Bzip2Stream final : public Decompressor {
 public:
  Bzip2Stream(std::unique_ptr<InputStream> packed, std::string name)
      : Decompressor(std::move(packed), std::move(name), "bzip2") {}
  ~Bzip2Stream() override { BZ2_bzDecompressEnd(&state_); }

 private:
  void start() override {
    BZ2_bzDecompressEnd(&state_);
    if (BZ2_bzDecompressInit(&state_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }

  bool advance(std::span<char>& input, std::span<char>& output) override {
    state_.next_in = input.data();
    state_.avail_in = static_cast<unsigned>(input.size());
    state_.next_out = output.data();
    state_.avail_out = static_cast<unsigned>(output.size());
    const int result = BZ2_bzDecompress(&state_);
    if (result == BZ_MEM_ERROR) throw std::bad_alloc();
    if (result == BZ_DATA_ERROR_MAGIC) refuse("found other bytes where it should begin");
    if (result < 0) refuse("it is damaged");
    input = input.last(state_.avail_in);
    output = output.last(state_.avail_out);
    return result == BZ_STREAM_END;
  }

  bz_stream state_{};
};

// "BZh" and a digit could begin a text, so the mark of the first block or of the end must follow.
bool recognizes(std::string_view head) {
  if (head.size() < 10 || !head.starts_with("BZh")) return false;
  const std::string_view mark = head.substr(4, 6);
  return mark == "1AY&SY" || mark == "\x17\x72\x45\x38\x50\x90";
}

Buffer compress(std::string_view plain) {
  constexpr int kLevel = 9;
  constexpr std::size_t kFraming = 600;
  auto size = static_cast<unsigned>(plain.size() + plain.size() / 100 + kFraming);
  Bytes packed(size);
  char* source = plain.empty() ? packed.data() : const_cast<char*>(plain.data());  // Never null.
  if (BZ2_bzBuffToBuffCompress(packed.data(), &size, source, static_cast<unsigned>(plain.size()),
                               kLevel, 0, 0) != BZ_OK) {
    throw Error(Code::internal, "", "bzip2 compression failed");
  }
  packed.resize(size);
  return packed.finish();
}

}  // namespace

Codec bzip2_codec() {
  return {.name = "bzip2",
          .extensions = {"bz2", "bzip2"},
          .recognizes = recognizes,
          .decompress = make_decompressor<Bzip2Stream>,
          .compress = compress};
}

}  // namespace dray
