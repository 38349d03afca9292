#include "formats/codecs/isal.h"

#include <memory>

#include "dray/error.h"

namespace dray::isal {

void append_deflated(std::string_view plain, Wrapping wrapping, Bytes& out) {
  constexpr std::size_t kFraming = 1024;
  // A SequenceFile may compress each record on its own.
  thread_local Bytes scratch(ISAL_DEF_LVL2_DEFAULT);
  thread_local const auto stream = std::make_unique<isal_zstream>();
  const std::size_t most = plain.size() + plain.size() / 8 + kFraming;
  isal_deflate_stateless_init(stream.get());
  stream->level = 2;
  stream->level_buf = as_octets(scratch.data());
  stream->level_buf_size = ISAL_DEF_LVL2_DEFAULT;
  if (wrapping == Wrapping::gzip) {
    stream->gzip_flag = IGZIP_GZIP;
    stream->end_of_stream = 1;
  } else {
    stream->flush = FULL_FLUSH;
  }
  stream->next_in = as_octets(plain.data());
  stream->avail_in = static_cast<std::uint32_t>(plain.size());
  stream->next_out = as_octets(out.room(most));
  stream->avail_out = static_cast<std::uint32_t>(most);
  if (isal_deflate_stateless(stream.get()) != COMP_OK) {
    throw Error(Code::internal, "", "deflate compression failed");
  }
  out.resize(out.size() + stream->total_out);
}

}  // namespace dray::isal
