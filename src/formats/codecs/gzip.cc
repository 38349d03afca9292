#include <isa-l/igzip_lib.h>

#include <cstdint>
#include <utility>

#include "dray/error.h"
#include "formats/codecs/codecs.h"
#include "formats/codecs/decompressor.h"

namespace dray {
namespace {

std::uint8_t* as_octets(char* bytes) { return reinterpret_cast<std::uint8_t*>(bytes); }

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
    state_.next_in = as_octets(input.data());
    state_.avail_in = static_cast<std::uint32_t>(input.size());
    state_.next_out = as_octets(output.data());
    state_.avail_out = static_cast<std::uint32_t>(output.size());
    // isal_inflate() would read the header too, but forgets its flags between two calls.
    const int result =
        in_header_ ? isal_read_gzip_header(&state_, &header_) : isal_inflate(&state_);
    if (result == ISAL_INCORRECT_CHECKSUM) refuse("its checksum is wrong");
    if (result < 0)
      refuse(in_header_ ? "found other bytes where it should begin" : "it is damaged");
    if (result == ISAL_DECOMP_OK) in_header_ = false;
    input = input.last(state_.avail_in);
    output = output.last(state_.avail_out);
    return state_.block_state == ISAL_BLOCK_FINISH;
  }

  inflate_state state_;
  isal_gzip_header header_;
  bool in_header_ = true;
};

Buffer compress(std::string_view plain) {
  constexpr std::size_t kFraming = 1024;
  const std::size_t most = plain.size() + plain.size() / 8 + kFraming;
  Bytes packed(most);
  Bytes scratch(ISAL_DEF_LVL2_DEFAULT);
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_stateless_init(stream.get());
  stream->level = 2;
  stream->level_buf = as_octets(scratch.data());
  stream->level_buf_size = ISAL_DEF_LVL2_DEFAULT;
  stream->gzip_flag = IGZIP_GZIP;
  stream->end_of_stream = 1;
  stream->next_in = as_octets(const_cast<char*>(plain.data()));
  stream->avail_in = static_cast<std::uint32_t>(plain.size());
  stream->next_out = as_octets(packed.data());
  stream->avail_out = static_cast<std::uint32_t>(most);
  if (isal_deflate_stateless(stream.get()) != COMP_OK) {
    throw Error(Code::internal, "", "gzip compression failed");
  }
  packed.resize(stream->total_out);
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
