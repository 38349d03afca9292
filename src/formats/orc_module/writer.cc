#include <algorithm>
#include <bit>
#include <limits>
#include <orc/OrcFile.hh>

#include "formats/orc_module/export.h"
#include "formats/orc_module/module.h"
#include "formats/orc_module/tail.h"
#include "formats/orc_module/types.h"

namespace dray::columnar {
namespace {

orc::CompressionKind compression_of(const std::string& name) {
  if (name.empty() || name == "snappy") return orc::CompressionKind_SNAPPY;
  if (name == "none") return orc::CompressionKind_NONE;
  if (name == "deflate" || name == "gzip") return orc::CompressionKind_ZLIB;
  if (name == "zstd") return orc::CompressionKind_ZSTD;
  if (name == "lz4") return orc::CompressionKind_LZ4;
  throw Error(Code::usage, "compression", "ORC cannot be compressed with " + dray::quoted(name),
              "use snappy, deflate, zstd, lz4 or none");
}

const std::string kInMemory = "a stripe";

class MemoryOutput final : public orc::OutputStream {
 public:
  std::uint64_t getLength() const override { return bytes_.size(); }
  std::uint64_t getNaturalWriteSize() const override { return std::size_t{1} << 20; }
  const std::string& getName() const override { return kInMemory; }
  void write(const void* data, std::size_t size) override {
    bytes_.append({static_cast<const char*>(data), size});
  }
  void close() override {}

  Buffer finish() { return bytes_.finish(); }

 private:
  Bytes bytes_;
};

class MemoryInput final : public orc::InputStream {
 public:
  explicit MemoryInput(Buffer bytes) : bytes_(std::move(bytes)) {}

  std::uint64_t getLength() const override { return bytes_.size(); }
  std::uint64_t getNaturalReadSize() const override { return bytes_.size(); }
  const std::string& getName() const override { return kInMemory; }
  void read(void* into, std::uint64_t size, std::uint64_t offset) override {
    bytes_.view().copy(static_cast<char*>(into), size, offset);
  }

 private:
  Buffer bytes_;
};

// The library's writer works on one thread. So each piece is written as a file of one stripe, which
// says nothing of its place, and only the tails are joined.
class OrcEncoder final : public Encoder {
 public:
  explicit OrcEncoder(const EncodeContext& context)
      : type_(orc_type(context.schema)),
        types_(type_->getMaximumColumnId() + 1),  // This numbers them, which threads must not do.
        options_(options_for(context)) {}

  // Wide tables get larger stripes, so that their streams are still worth a read each.
  std::size_t piece_bytes() const override {
    return std::clamp(types_ << 19, std::size_t{32} << 20, std::size_t{128} << 20);
  }

  void begin(OutputStream& out) override {
    out.write(kOrcMagic);
    tail_ = std::make_unique<JoinedTail>(write_file({}).tail);
  }

  Piece encode(std::span<const Batch> batches) const override {
    if (std::ranges::none_of(batches, &Batch::rows)) return [](OutputStream&) {};
    return [this, file = write_file(batches)](OutputStream& out) {
      out.write(file.stripe.view());
      tail_->add_stripe(file.tail, file.stripe.size());
    };
  }

  void end(OutputStream& out) override { out.write(tail_->finish()); }

 private:
  struct File {
    Buffer stripe;
    Tail tail;
  };

  // Writers and readers hold a few blocks per column, so wide tables get smaller ones.
  orc::WriterOptions options_for(const EncodeContext& context) const {
    const std::size_t block = std::bit_floor(
        std::clamp((std::size_t{4} << 20) / types_, std::size_t{1} << 10, std::size_t{64} << 10));
    orc::WriterOptions options;
    options.setCompression(compression_of(context.compression))
        .setCompressionBlockSize(block)
        .setMemoryBlockSize(block)
        .setOutputBufferCapacity(block)
        .setStripeSize(std::numeric_limits<std::uint64_t>::max())
        .setDictionaryKeySizeThreshold(0.5)
        .setUseTightNumericVector(true);
    return options;
  }

  File write_file(std::span<const Batch> batches) const {
    MemoryOutput output;
    {
      const std::unique_ptr<orc::Writer> writer = orc::createWriter(*type_, &output, options_);
      const std::unique_ptr<orc::ColumnVectorBatch> vector = writer->createRowBatch(1);
      for (const Batch& batch : batches) {
        const std::vector<Column> printed = export_batch(batch, *vector);
        writer->add(*vector);
      }
      writer->close();
    }
    const Buffer bytes = output.finish();
    const auto file = orc::createReader(std::make_unique<MemoryInput>(bytes), {});
    const std::uint64_t size =
        file->getNumberOfStripes() == 0 ? 0 : file->getStripe(0)->getLength();
    return {bytes.slice(kOrcMagic.size(), size), Tail(file->getSerializedFileTail())};
  }

  std::unique_ptr<orc::Type> type_;
  std::size_t types_;
  orc::WriterOptions options_;
  std::unique_ptr<JoinedTail> tail_;
};

}  // namespace

std::unique_ptr<Encoder> encode_orc(const EncodeContext& context) {
  return std::make_unique<OrcEncoder>(context);
}

}  // namespace dray::columnar
