#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/compression.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_writer.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include <algorithm>

#include "dray/values.h"
#include "formats/arrow_module/bridge.h"
#include "formats/arrow_module/module.h"
#include "formats/arrow_module/pages.h"
#include "formats/arrow_module/parquet_origin.h"

namespace dray::columnar {
namespace {

constexpr std::string_view kMagic = "PAR1";

arrow::Compression::type compression_of(const std::string& name) {
  if (name.empty() || name == "snappy") return arrow::Compression::SNAPPY;
  if (name == "none") return arrow::Compression::UNCOMPRESSED;
  if (name == "gzip") return arrow::Compression::GZIP;
  if (name == "zstd") return arrow::Compression::ZSTD;
  if (name == "lz4") return arrow::Compression::LZ4;
  throw Error(Code::usage, "compression", "Parquet cannot be compressed with " + dray::quoted(name),
              "use snappy, gzip, zstd, lz4 or none");
}

ChunkEncoder::Compress compressor(arrow::Compression::type compression) {
  if (compression == arrow::Compression::UNCOMPRESSED) return {};
  // Arrow's own choice for gzip is the slowest level.
  const int level =
      compression == arrow::Compression::GZIP ? 6 : arrow::util::kUseDefaultCompressionLevel;
  const std::shared_ptr codec = unwrap(arrow::util::Codec::Create(compression, level));
  return [codec](std::string_view page, Bytes& out) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(page.data());
    const auto size = static_cast<std::int64_t>(page.size());
    const std::int64_t room = codec->MaxCompressedLen(size, bytes);
    auto* into = reinterpret_cast<std::uint8_t*>(out.room(room));
    out.resize(out.size() + unwrap(codec->Compress(size, bytes, room, into)));
  };
}

// Other readers refuse a file without columns, so it gets one that we know by a note.
Schema or_placeholder(const Schema& schema) {
  return schema.empty() ? Schema{{"no_columns", {.kind = Kind::boolean}}} : schema;
}

// Places row groups in the file, and remembers them.
class Footer {
 public:
  Footer(const Schema& schema, arrow::Compression::type compression, bool int96) {
    const auto properties = parquet::WriterProperties::Builder()
                                .compression(compression)
                                ->created_by("dray version " DRAY_VERSION " (build 0)")
                                ->build();
    parquet::ArrowWriterProperties::Builder types;
    if (int96) types.enable_deprecated_int96_timestamps();
    const auto fields = arrow_schema(or_placeholder(schema));
    check(parquet::arrow::ToParquetSchema(fields.get(), *properties, *types.build(), &columns_));
    builder_ = parquet::FileMetaDataBuilder::Make(columns_.get(), properties);
    // Hive would else take dates for Julian, and INT96 for instants to show in its own zone.
    notes_->Append(kHiveProleptic, "true");
    if (int96) notes_->Append(kHiveZone, "UTC");
    if (schema.empty()) notes_->Append(kNoColumns, "true");
    // Tells Arrow's readers, and ours, what Parquet's types cannot: durations and whole seconds.
    if (nesting_of({.kind = Kind::record, .children = schema}) <= kMaxArrowNesting) {
      const auto stored = unwrap(arrow::ipc::SerializeSchema(*fields));
      notes_->Append("ARROW:schema", to_base64(std::string_view(*stored)));
    }
  }

  const parquet::SchemaDescriptor& columns() const { return *columns_; }

  void add_row_group(std::size_t rows, const std::vector<Chunk>& chunks) {
    parquet::RowGroupMetaDataBuilder* group = builder_->AppendRowGroup();
    group->set_num_rows(static_cast<std::int64_t>(rows));
    std::int64_t uncompressed_bytes = 0;
    for (const Chunk& chunk : chunks) {
      add_chunk(chunk, *group->NextColumnChunk());
      uncompressed_bytes += chunk.uncompressed_bytes;
    }
    group->Finish(uncompressed_bytes);
  }

  std::shared_ptr<arrow::Buffer> finish() {
    const auto out = unwrap(arrow::io::BufferOutputStream::Create());
    parquet::WriteFileMetaData(*builder_->Finish(notes_), out.get());
    return unwrap(out->Finish());
  }

 private:
  void add_chunk(const Chunk& chunk, parquet::ColumnChunkMetaDataBuilder& entry) {
    parquet::EncodedStatistics statistics;
    statistics.set_null_count(chunk.nulls);
    if (chunk.range) statistics.set_min(chunk.range->min).set_max(chunk.range->max);
    statistics.set_is_signed(entry.descr()->sort_order() == parquet::SortOrder::SIGNED);
    entry.SetStatistics(statistics);

    const std::int64_t start = offset_;
    for (const Buffer& page : chunk.pages) offset_ += static_cast<std::int64_t>(page.size());
    const auto pages = static_cast<std::int32_t>(chunk.pages.size());
    if (chunk.has_dictionary) {
      constexpr auto kEncoding = parquet::Encoding::PLAIN_DICTIONARY;
      entry.Finish(chunk.slots, start, -1, start + static_cast<std::int64_t>(chunk.pages[0].size()),
                   offset_ - start, chunk.uncompressed_bytes, true, false, {{kEncoding, 1}},
                   {{kEncoding, pages - 1}});
    } else {
      entry.Finish(chunk.slots, 0, -1, start, offset_ - start, chunk.uncompressed_bytes, false,
                   false, {}, {{parquet::Encoding::PLAIN, pages}});
    }
  }

  std::shared_ptr<parquet::SchemaDescriptor> columns_;
  std::unique_ptr<parquet::FileMetaDataBuilder> builder_;
  std::shared_ptr<arrow::KeyValueMetadata> notes_ = std::make_shared<arrow::KeyValueMetadata>();
  std::int64_t offset_ = kMagic.size();
};

// A piece is a row group. Its pages say nothing of their place, so any thread can make them.
class ParquetEncoder final : public Encoder {
 public:
  explicit ParquetEncoder(const EncodeContext& context)
      : compression_(compression_of(context.compression)),
        footer_(std::make_unique<Footer>(context.schema, compression_,
                                         context.options.choice(kTimestamps) == "int96")) {}

  // Wide tables get larger groups, so that their chunks are still worth a read each.
  std::size_t piece_bytes() const override {
    const auto leaves = static_cast<std::size_t>(footer_->columns().num_columns());
    return std::clamp(leaves << 18, std::size_t{16} << 20, std::size_t{128} << 20);
  }

  void begin(OutputStream& out) override { out.write(kMagic); }

  Piece encode(std::span<const Batch> batches) const override {
    std::size_t rows = 0;
    for (const Batch& batch : batches) rows += batch.rows();
    if (rows == 0) return [](OutputStream&) {};
    ChunkEncoder encoder(compressor(compression_));
    std::vector<Chunk> chunks;
    for (std::size_t column = 0; column < batches[0].columns.size(); ++column) {
      for (const std::vector<LeafPart>& leaf : leaves_of(batches, column)) {
        const auto& stored = *footer_->columns().Column(static_cast<int>(chunks.size()));
        const bool int96 = stored.physical_type() == parquet::Type::INT96;
        chunks.push_back(
            encoder.encode(leaf, int96 ? sizeof(Int96) : std::max(stored.type_length(), 0)));
      }
    }
    return [footer = footer_.get(), rows, chunks = std::move(chunks)](OutputStream& out) {
      for (const Chunk& chunk : chunks) {
        for (const Buffer& page : chunk.pages) out.write(page.view());
      }
      footer->add_row_group(rows, chunks);
    };
  }

  void end(OutputStream& out) override { out.write(std::string_view(*footer_->finish())); }

 private:
  // For each leaf of the column, a part per batch.
  static std::vector<std::vector<LeafPart>> leaves_of(std::span<const Batch> batches,
                                                      std::size_t column) {
    std::vector<std::vector<LeafPart>> leaves;
    std::vector<LeafPart> parts;
    for (const Batch& batch : batches) {
      if (batch.rows() == 0) continue;
      parts.clear();
      shred(batch.columns[column], parts);
      leaves.resize(parts.size());
      for (std::size_t i = 0; i < parts.size(); ++i) leaves[i].push_back(std::move(parts[i]));
    }
    return leaves;
  }

  arrow::Compression::type compression_;
  std::unique_ptr<Footer> footer_;
};

}  // namespace

std::unique_ptr<Encoder> encode_parquet(const EncodeContext& context) {
  return std::make_unique<ParquetEncoder>(context);
}

}  // namespace dray::columnar
