#include "formats/text/blocks.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/text.h"
#include "dray/error.h"
#include "formats/streams.h"

namespace dray::text {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{64} << 10;

class CountingStream final : public InputStream {
 public:
  CountingStream(std::unique_ptr<InputStream> stream, std::uint64_t& count)
      : stream_(std::move(stream)), count_(&count) {}

  std::size_t read(char* into, std::size_t size) override {
    size = stream_->read(into, size);
    *count_ += size;
    return size;
  }

 private:
  std::unique_ptr<InputStream> stream_;
  std::uint64_t* count_;
};

class DecodingStream final : public InputStream {
 public:
  DecodingStream(std::unique_ptr<InputStream> stream, const Charset& charset)
      : stream_(std::move(stream)), converter_(Converter::to_utf8(charset)) {}

  std::size_t read(char* into, std::size_t size) override {
    std::size_t done = 0;
    while (done < size && !(ready_.empty() && ended_)) {
      if (ready_.empty()) refill();
      const std::size_t copied = ready_.copy(into + done, size - done);
      ready_.remove_prefix(copied);
      done += copied;
    }
    return done;
  }

 private:
  void refill() {
    append_from(*stream_, kChunkBytes - raw_.size(), raw_);
    ended_ = raw_.size() < kChunkBytes;
    decoded_.clear();
    const std::string cut(raw_.view().substr(converter_.decode(raw_.view(), ended_, decoded_)));
    raw_.clear();
    raw_.append(cut);
    ready_ = decoded_.view();
  }

  std::unique_ptr<InputStream> stream_;
  Converter converter_;
  Bytes raw_;
  Bytes decoded_;
  std::string_view ready_;
  bool ended_ = false;
};

class Cutter final : public BlockReader {
 public:
  Cutter(const TextInput& input, std::unique_ptr<InputStream> stream, Syntax syntax, Position start,
         std::size_t block_bytes)
      : input_(&input),
        stream_(std::move(stream)),
        syntax_(std::move(syntax)),
        position_(start),
        block_bytes_(std::max<std::size_t>(block_bytes, 1)) {}

  std::optional<Block> next() override {
    if (ended_) return std::nullopt;
    // No block is larger than the limit, so no record in one can be.
    const std::size_t limit = input_->settings().max_record_bytes;
    std::size_t size = std::min(rest_.size() + block_bytes_, limit);
    Bytes bytes(size);
    bytes.append(std::exchange(rest_, {}).view());
    for (;; size = std::min(size * 2, limit)) {
      throw_if_stopped();
      append_from(*stream_, size - bytes.size(), bytes);
      ended_ = bytes.size() < size;
      if (bytes.empty()) return std::nullopt;
      if (ended_) return cut(bytes.finish(), {.size = SIZE_MAX});
      const Boundary boundary = last_boundary(bytes.view(), syntax_);
      if (boundary.size > 0) return cut(bytes.finish(), boundary);
      if (size == limit) input_->refuse_long_record(position_.line, boundary.in_quotes);
    }
  }

 private:
  Block cut(const Buffer& bytes, const Boundary& boundary) {
    const std::size_t size = std::min(boundary.size, bytes.size());
    rest_ = bytes.slice(size, bytes.size() - size);
    const Position end{position_.offset + size, position_.line + boundary.lines};
    return {bytes.slice(0, size), std::exchange(position_, end)};
  }

  const TextInput* input_;
  std::unique_ptr<InputStream> stream_;
  Syntax syntax_;
  Position position_;
  std::size_t block_bytes_;
  Buffer rest_;
  bool ended_ = false;
};

class OneBlock final : public BlockReader {
 public:
  explicit OneBlock(Block block) : block_(std::move(block)) {}
  std::optional<Block> next() override { return std::exchange(block_, std::nullopt); }

 private:
  std::optional<Block> block_;
};

class BlockSplitter final : public Splitter {
 public:
  BlockSplitter(const TextInput& text, const Input& input, const Syntax& syntax, Position start,
                std::size_t split_bytes, bool seekable)
      : seekable_(seekable),
        least_bytes_(seekable && split_bytes > kLargestKeptSplit ? split_bytes : 0) {
    std::unique_ptr<InputStream> stream = std::make_unique<CountingStream>(input.stream(), weight_);
    discard(*stream, text.charset().mark.size());
    if (!text.charset().is_utf8()) {
      stream = std::make_unique<DecodingStream>(std::move(stream), text.charset());
    }
    discard(*stream, start.offset);
    const std::size_t block_bytes =
        least_bytes_ > 0 ? text.settings().batch_bytes : std::min(split_bytes, kLargestKeptSplit);
    blocks_ = std::make_unique<Cutter>(text, std::move(stream), syntax, start, block_bytes);
  }

  std::optional<Split> next() override {
    std::optional<Block> first = blocks_->next();
    if (!first) return std::nullopt;
    std::uint64_t size = first->text.size();
    while (size < least_bytes_) {
      const std::optional<Block> block = blocks_->next();
      if (!block) break;
      size += block->text.size();
    }
    return Split{.where = Extent{first->start.offset, first->start.line, size}.text(),
                 .bytes = size == first->text.size() ? std::move(first->text) : Buffer(),
                 .needs_bytes = !seekable_,
                 .weight = std::exchange(weight_, 0)};
  }

 private:
  bool seekable_;
  std::uint64_t least_bytes_;  // Of a split that is made of several blocks.
  std::uint64_t weight_ = 0;
  std::unique_ptr<BlockReader> blocks_;
};

}  // namespace

TextInput::TextInput(std::shared_ptr<const Input> input, const DecodeContext& context)
    : input_(std::move(input)),
      settings_(context.settings),
      charset_(Charset::to_read(context.options, input_->head(kChunkBytes).view())) {}

Head TextInput::head(std::size_t size) const {
  const std::size_t mark = charset_.mark.size();
  const Buffer raw = input_->head(mark + size);
  Head head{raw.slice(mark, raw.size() - mark), raw.size() < mark + size};
  if (!charset_.is_utf8()) {
    Bytes decoded;
    Converter::to_utf8(charset_).decode(head.text.view(), head.whole, decoded);
    head.text = decoded.finish();
  }
  return head;
}

Buffer TextInput::tail(std::size_t size) const {
  if (!seekable()) return {};
  const auto file = input_->file();
  size = std::min<std::uint64_t>(size, file->size());
  Bytes bytes;
  file->read_at(file->size() - size, bytes.extend(size), size);
  return bytes.finish();
}

std::unique_ptr<Splitter> TextInput::split(const Syntax& syntax, Position start,
                                           std::size_t split_bytes) const {
  return std::make_unique<BlockSplitter>(*this, *input_, syntax, start, split_bytes, seekable());
}

std::unique_ptr<BlockReader> TextInput::open(const Syntax& syntax, const Split& split) const {
  const Extent extent = Extent::of(split, name());
  const Position start{extent.offset, extent.number};
  if (!split.bytes.empty()) return std::make_unique<OneBlock>(Block{split.bytes, start});
  auto range = read_range(input_->file(), charset_.mark.size() + start.offset, extent.size);
  return std::make_unique<Cutter>(*this, std::move(range), syntax, start,
                                  std::min(settings_.batch_bytes, kLargestKeptSplit));
}

std::string TextInput::where(std::uint64_t line) const {
  return fmt::format("{}:{}", name(), line);
}

void TextInput::refuse_long_record(std::uint64_t line, bool in_quotes) const {
  const std::string limit = counted(settings_.max_record_bytes, "byte");
  if (in_quotes) {
    throw Error(Code::limit, where(line),
                fmt::format("a quote in this record is not closed within the limit of {}", limit),
                "close it, or read quotes as ordinary text with -r quote=");
  }
  throw Error(Code::limit, where(line),
              fmt::format("the record is longer than the limit of {}", limit),
              settings_.max_record_bytes < kMaxRecordBytes ? "a larger --memory raises the limit"
                                                           : "check that the file is text");
}

Reject TextInput::bad_bytes() const {
  return {
      .reason = fmt::format("the record holds bytes that are not {}",
                            charset_.is_utf8() ? "UTF-8" : charset_.name),
      .hint = "name the file's character set, as in -r encoding=windows-1252 or -r encoding=gbk"};
}

}  // namespace dray::text
