#include "formats/streams.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "dray/error.h"

namespace dray {
namespace {

class RangeStream final : public InputStream {
 public:
  RangeStream(std::shared_ptr<const RandomAccessFile> file, std::uint64_t start, std::uint64_t size)
      : file_(std::move(file)), at_(start), end_(start + size) {}

  std::size_t read(char* into, std::size_t size) override {
    size = std::min<std::uint64_t>(size, end_ - at_);
    if (size > 0) file_->read_at(std::exchange(at_, at_ + size), into, size);
    return size;
  }

 private:
  std::shared_ptr<const RandomAccessFile> file_;
  std::uint64_t at_;
  std::uint64_t end_;
};

}  // namespace

std::string Extent::text() const { return fmt::format("{} {} {}", offset, number, size); }

Extent Extent::of(const Split& split, const std::string& file) {
  Extent extent;
  const char* at = split.where.data();
  const char* const end = at + split.where.size();
  for (std::uint64_t* field : {&extent.offset, &extent.number, &extent.size}) {
    at = std::min(std::from_chars(at, end, *field).ptr + 1, end);
  }
  if (extent.size == 0 || (split.bytes.empty() && split.needs_bytes)) {
    throw Error(Code::internal, file, "a split lacks its place or its bytes");
  }
  return extent;
}

void append_from(InputStream& stream, std::size_t size, Bytes& bytes) {
  const std::size_t got = stream.read(bytes.room(size), size);
  bytes.resize(bytes.size() + got);
}

void discard(InputStream& stream, std::uint64_t size) {
  constexpr std::size_t kStep = std::size_t{64} << 10;
  for (Bytes scrap; size > 0; size -= scrap.size()) {
    scrap.clear();
    append_from(stream, std::min<std::uint64_t>(size, kStep), scrap);
    if (scrap.empty()) return;
  }
}

std::unique_ptr<InputStream> read_range(std::shared_ptr<const RandomAccessFile> file,
                                        std::uint64_t start, std::uint64_t size) {
  return std::make_unique<RangeStream>(std::move(file), start, size);
}

}  // namespace dray
