#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/type.h>
#include <fmt/format.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>

#include <algorithm>

#include "formats/arrow_module/bridge.h"
#include "formats/arrow_module/footer_depth.h"
#include "formats/arrow_module/leaf_reader.h"
#include "formats/arrow_module/loose_maps.h"
#include "formats/arrow_module/module.h"
#include "formats/arrow_module/parquet_origin.h"
#include "formats/columnar/formats.h"
#include "formats/columnar/guessing_decoder.h"

namespace dray::columnar {
namespace {

template <class Read>
auto reading_parquet(const std::string& file, const Settings& settings, Read read) {
  return reading(file, "Parquet", [&] {
    try {
      return read();
    } catch (const parquet::ParquetStatusException& failure) {
      check(failure.status());
      throw;
    } catch (const RowTooLarge&) {
      throw row_too_large(file, settings.max_record_bytes);
    }
  });
}

class RowGroupReader final : public Reader {
 public:
  RowGroupReader(std::unique_ptr<parquet::ParquetFileReader> file, int group, std::string name,
                 std::vector<const Layout*> layouts, BatchMaker maker, Settings settings)
      : file_(std::move(file)),
        name_(std::move(name)),
        layouts_(std::move(layouts)),
        maker_(std::move(maker)),
        settings_(std::move(settings)) {
    const auto chunks = file_->RowGroup(group);
    rows_left_ = static_cast<std::size_t>(chunks->metadata()->num_rows());
    for (const Layout* layout : layouts_) {
      open_leaves(*layout, *chunks);
      first_leaves_.push_back(leaves_.size());
    }
  }

  std::optional<Batch> next() override {
    return reading_parquet(name_, settings_, [&]() -> std::optional<Batch> {
      if (rows_left_ > 0) return read_batch();
      for (const Leaf& leaf : leaves_) {
        if (leaf.reader->fill(1, 1) > 0) throw std::runtime_error("a column has too many rows");
      }
      return std::nullopt;
    });
  }

 private:
  struct Leaf {
    std::unique_ptr<LeafReader> reader;
    std::size_t row_bytes = 16;  // In the last batch.
  };

  void open_leaves(const Layout& layout, parquet::RowGroupReader& chunks) {
    for (const Layout& child : layout.children) open_leaves(child, chunks);
    if (!layout.children.empty()) return;
    leaves_.push_back({LeafReader::open(chunks.Column(layout.column), settings_.max_record_bytes)});
  }

  // Expects rows like the last batch's. A leaf whose values have grown cuts the batch short.
  std::size_t fill_leaves() {
    std::size_t row_bytes = sizeof(Place);
    for (const Leaf& leaf : leaves_) row_bytes += leaf.row_bytes;
    const std::size_t expected = std::min(settings_.batch_bytes / row_bytes + 1, rows_left_);
    std::size_t rows = expected;
    for (const Leaf& leaf : leaves_) {
      const std::size_t bytes = expected * leaf.row_bytes + settings_.batch_bytes / leaves_.size();
      rows = std::min(rows, leaf.reader->fill(rows, bytes));
    }
    if (rows == 0) throw std::runtime_error("a column has too few rows");
    return rows;
  }

  Batch read_batch() {
    const std::size_t rows = fill_leaves();
    rows_left_ -= rows;
    Batch batch = maker_.make(rows, [&](std::size_t index, std::vector<Fault>& faults) {
      std::vector<LeafRows> parts;
      for (std::size_t i = first_leaves_[index]; i < first_leaves_[index + 1]; ++i) {
        const LeafRows& part = parts.emplace_back(leaves_[i].reader->take(rows));
        leaves_[i].row_bytes =
            (part.values.values.size() + part.definition.size() * kSlotBytes) / rows + 1;
      }
      Column column = assemble(*layouts_[index], parts, faults);
      if (column.rows != rows) throw std::runtime_error("a column's levels miss some rows");
      return column;
    });
    if (batch.bytes() / rows > settings_.max_record_bytes) throw RowTooLarge();
    return batch;
  }

  std::unique_ptr<parquet::ParquetFileReader> file_;
  std::string name_;
  std::vector<const Layout*> layouts_;
  BatchMaker maker_;
  Settings settings_;
  std::vector<Leaf> leaves_;
  std::vector<std::size_t> first_leaves_{0};  // Of each column, and their end.
  std::size_t rows_left_ = 0;
};

class ParquetDecoder final : public GuessingDecoder {
 public:
  ParquetDecoder(const Input& input, const DecodeContext& context)
      : GuessingDecoder(context),
        name_(input.name()),
        options_(context.options),
        settings_(context.settings),
        pool_(padded_pool(name_, max_block_bytes(settings_))) {
    if (input.head(1).empty()) return;
    file_ = arrow_file(input.file(), name_, max_block_bytes(settings_));
    check_footer();
    footer_ = open_file()->metadata();
    for (int group = 0; group < footer_->num_row_groups(); ++group) {
      groups_.add(static_cast<std::uint64_t>(footer_->RowGroup(group)->num_rows()));
    }
    choose_columns();
  }

  std::unique_ptr<Splitter> split(std::size_t /*split_bytes*/) const override {
    return groups_.split(file_ ? unwrap(file_->GetSize()) : 0);
  }

  std::unique_ptr<Reader> open(const Split& split,
                               const std::vector<std::size_t>& columns) const override {
    return reading_parquet(name_, settings_, [&] {
      const std::size_t group = RowGroups::group_of(split);
      BatchMaker maker(picked(), columns, name_,
                       [rows = groups_.rows_before(group)] { return rows; });
      return std::make_unique<RowGroupReader>(open_file(), static_cast<int>(group), name_,
                                              layouts_of(picked(), columns), std::move(maker),
                                              settings_);
    });
  }

 private:
  // Reads a page at a time, however large the row group is.
  std::unique_ptr<parquet::ParquetFileReader> open_file() const {
    parquet::ReaderProperties properties(pool_.get());
    properties.enable_buffered_stream();
    properties.set_page_checksum_verification(true);
    return parquet::ParquetFileReader::Open(file_, properties, footer_);
  }

  // The file ends with its footer, the footer's size and the magic bytes.
  void check_footer() const {
    const std::int64_t end = unwrap(file_->GetSize()) - 8;
    if (end < 4) throw std::runtime_error("it is too short to have a footer");
    const auto tail = unwrap(file_->ReadAt(end, 8));
    if (std::string_view(*tail).ends_with("PARE")) {
      throw Error(Code::bad_input, name_, "is encrypted", "decrypt it with the tool that wrote it");
    }
    const std::int64_t size = load<std::uint32_t>(tail->data_as<char>());
    if (!std::string_view(*tail).ends_with("PAR1") || size > end) {
      throw std::runtime_error("it does not end with a footer");
    }
    // A list takes two groups. A column that is less far past the limit is refused by name.
    if (schema_depth(std::string_view(*unwrap(file_->ReadAt(end - size, size)))) >
        4 * kMaxNesting) {
      throw Error(Code::limit, name_,
                  fmt::format("has a column nested more than {} deep", kMaxNesting));
    }
  }

  Picked pick_columns() override {
    const ParquetOrigin origin(*footer_, options_, name_);
    if (origin.has_no_columns()) return {};
    parquet::ArrowReaderProperties properties;
    properties.set_arrow_extensions_enabled(true);
    parquet::arrow::SchemaManifest manifest;
    const auto amended = with_loose_maps_as_lists(*footer_->schema());
    check(parquet::arrow::SchemaManifest::Make(amended ? amended.get() : footer_->schema(),
                                               footer_->key_value_metadata(), properties,
                                               &manifest));
    std::vector<std::string> names;
    names.reserve(manifest.schema_fields.size());
    for (const auto& field : manifest.schema_fields) names.push_back(field.field->name());
    return pick(name_, names, options_, [&](std::size_t position) {
      const parquet::arrow::SchemaField& field = manifest.schema_fields[position];
      Layout layout = layout_of(*field.field, name_);
      const auto& stored = manifest.origin_schema;
      locate(layout, field, stored ? stored->field(static_cast<int>(position)).get() : nullptr,
             origin);
      return layout;
    });
  }

  // Adds what only the Parquet schema, or the Arrow schema that was stored with it, can tell.
  void locate(Layout& layout, const parquet::arrow::SchemaField& field, const arrow::Field* stored,
              const ParquetOrigin& origin) {
    const arrow::DataType* meant = stored == nullptr ? nullptr : &storage_of(*stored->type());
    layout.defined = field.level_info.def_level;
    if (layout.children.size() != field.children.size()) {
      throw std::runtime_error("its stored Arrow schema does not match its columns");
    }
    for (std::size_t i = 0; i < layout.children.size(); ++i) {
      const bool known = meant != nullptr && i < meant->fields().size();
      locate(layout.children[i], field.children[i], known ? meant->fields()[i].get() : nullptr,
             origin);
    }
    if (layout.type.kind == Kind::list && is_loose_map(field)) layout.type.kind = Kind::map;
    if (!layout.children.empty()) return adopt_children(layout);
    layout.column = field.column_index;
    if (layout.ticks == 1000 && meant != nullptr && in_seconds(*meant)) layout.type.scale = 0;
    follow_origin(layout, origin);
  }

  void follow_origin(Layout& leaf, const ParquetOrigin& origin) {
    const parquet::ColumnDescriptor& column = *footer_->schema()->Column(leaf.column);
    const std::string path = column.path()->ToDotString();
    if (column.logical_type()->is_interval()) throw ColumnRefusal(name_, path).of_type("INTERVAL");
    if (is_encrypted(leaf.column)) throw ColumnRefusal(name_, path).because("is encrypted");
    if (column.physical_type() == parquet::Type::INT96) {
      leaf.form = origin.is_spark() ? Layout::Form::spark_int96 : Layout::Form::int96;
      leaf.clock = origin.clock_of_int96();
      guess_timestamp(leaf, path, origin.is_spark());
      tell(kTimestamps, "int96");
    } else if (leaf.type.kind == Kind::date) {
      leaf.clock = origin.clock_of_dates();
    } else if (leaf.type.instant) {
      leaf.clock = origin.clock_of_instants();
    } else if (origin.leaves_text_unmarked() && column.logical_type()->is_none() &&
               column.physical_type() == parquet::Type::BYTE_ARRAY) {
      guess_text(leaf, path);
    }
  }

  // In a file whose footer is plain. Arrow tells only by failing to decrypt the column's entry.
  bool is_encrypted(int column) const {
    if (!footer_->is_encryption_algorithm_set() || footer_->num_row_groups() == 0) return false;
    try {
      return footer_->RowGroup(0)->ColumnChunk(column)->crypto_metadata() != nullptr;
    } catch (const parquet::ParquetException&) {
      return true;
    }
  }

  static bool in_seconds(const arrow::DataType& type) {
    if (type.id() == arrow::Type::TIMESTAMP) {
      return static_cast<const arrow::TimestampType&>(type).unit() == arrow::TimeUnit::SECOND;
    }
    return type.Equals(arrow::time32(arrow::TimeUnit::SECOND));
  }

  std::string name_;
  Options options_;
  Settings settings_;
  std::shared_ptr<arrow::MemoryPool> pool_;
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::shared_ptr<parquet::FileMetaData> footer_;
  RowGroups groups_;
};

}  // namespace

std::unique_ptr<Decoder> decode_parquet(std::shared_ptr<const Input> input,
                                        const DecodeContext& context) {
  return reading_parquet(input->name(), context.settings,
                         [&] { return std::make_unique<ParquetDecoder>(*input, context); });
}

}  // namespace dray::columnar
