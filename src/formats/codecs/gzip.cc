#include <utility>

#include "formats/codecs/codecs.h"
#include "formats/codecs/decompressor.h"
#include "formats/codecs/isal.h"

namespace dray {
namespace {

class GzipStream final : public Decompressor {
 public:
  GzipStream(std::unique_ptr<InputStream> packed, std::string name)
      : Decompressor(std::move(packed), std::move(name), "gzip") {}

 private:
  void start() override {
    isal_inflate_init(&state_);
    isal_gzip_header_init(&header_);
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    in_header_ = true;
  }

  bool advance(std::span<char>& input, std::span<char>& output) override {
    // isal_inflate() would read the header too, but forgets its flags between two calls.
    const int result = isal::feed(state_, input, output, [this] {
      return in_header_ ? isal_read_gzip_header(&state_, &header_) : isal_inflate(&state_);
    });
    if (result == ISAL_INCORRECT_CHECKSUM) refuse("its checksum is wrong");
    if (result < 0)
      refuse(in_header_ ? "found other bytes where it should begin" : "it is damaged");
    if (result == ISAL_DECOMP_OK) in_header_ = false;
    return state_.block_state == ISAL_BLOCK_FINISH;
  }

  inflate_state state_;
  isal_gzip_header header_;
  bool in_header_ = true;
};

Buffer compress(std::string_view plain) {
  Bytes packed;
  isal::append_deflated(plain, isal::Wrapping::gzip, packed);
  return packed.finish();
}

}  // namespace

Codec gzip_codec() {
  return {.name = "gzip",
          .extensions = {"gz", "gzip"},
          .recognizes = [](std::string_view head) { return head.starts_with("\x1F\x8B\x08"); },
          .decompress = make_decompressor<GzipStream>,
          .compress = compress};
}

}  // namespace dray
