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
#include "formats/arrow_module/module.h"
#include "formats/arrow_module/picked.h"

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

// INT96 has both the range of microseconds and the digits of nanoseconds, and we must choose. A
// column is taken as microseconds until a value proves that wrong; the state lists those that did.
class ParquetDecoder final : public Decoder {
 public:
  ParquetDecoder(const Input& input, const DecodeContext& context)
      : name_(input.name()),
        options_(context.options),
        settings_(context.settings),
        pool_(padded_pool(name_, max_block_bytes(settings_))),
        in_nanoseconds_(context.state.value_or("")) {
    if (input.head(1).empty()) return;
    file_ = arrow_file(input.file(), name_, max_block_bytes(settings_));
    check_footer();
    footer_ = open_file()->metadata();
    count_rows();
    pick_columns();
  }

  const Schema& schema() const override { return picked_.schema; }
  std::string state() const override { return in_nanoseconds_; }
  bool schema_is_sampled() const override { return !settled_ && !in_microseconds_.empty(); }

  void settle_schema() override {
    if (!schema_is_sampled()) return;
    reading_parquet(name_, settings_, [&] {
      for (const int column : in_microseconds_) {
        if (has_nanoseconds(column)) in_nanoseconds_ += mark_of(column);
      }
      pick_columns();
    });
    settled_ = true;
  }

  std::unique_ptr<Splitter> split(std::size_t /*split_bytes*/) const override {
    std::vector<Split> splits;
    const std::uint64_t rows = rows_before_.back();
    const std::uint64_t size = rows == 0 ? 0 : unwrap(file_->GetSize());
    const auto share = [&](std::size_t group) {
      return static_cast<std::uint64_t>(UInt128{size} * rows_before_[group] / rows);
    };
    for (std::size_t group = 0; group + 1 < rows_before_.size(); ++group) {
      if (rows_before_[group] == rows_before_[group + 1]) continue;
      splits.push_back({.where = std::to_string(group), .weight = share(group + 1) - share(group)});
    }
    return splitter_of(std::move(splits));
  }

  std::unique_ptr<Reader> open(const Split& split,
                               const std::vector<std::size_t>& columns) const override {
    return reading_parquet(name_, settings_, [&] {
      const int group = std::stoi(split.where);
      std::vector<const Layout*> layouts;
      layouts.reserve(columns.size());
      for (const std::size_t column : columns) layouts.push_back(&picked_.layouts[column]);
      BatchMaker maker(picked_, columns, name_, [rows = rows_before_.at(group)] { return rows; });
      return std::make_unique<RowGroupReader>(open_file(), group, name_, std::move(layouts),
                                              std::move(maker), settings_);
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

  void count_rows() {
    for (int group = 0; group < footer_->num_row_groups(); ++group) {
      const std::int64_t rows = footer_->RowGroup(group)->num_rows();
      if (rows < 0 || rows >> kRecordBits != 0) throw std::runtime_error("a row count is wrong");
      rows_before_.push_back(rows_before_.back() + static_cast<std::uint64_t>(rows));
    }
  }

  void pick_columns() {
    parquet::ArrowReaderProperties properties;
    properties.set_arrow_extensions_enabled(true);
    parquet::arrow::SchemaManifest manifest;
    check(parquet::arrow::SchemaManifest::Make(footer_->schema(), footer_->key_value_metadata(),
                                               properties, &manifest));
    std::vector<std::string> names;
    names.reserve(manifest.schema_fields.size());
    for (const auto& field : manifest.schema_fields) names.push_back(field.field->name());
    in_microseconds_.clear();
    picked_ = pick(name_, names, options_, [&](std::size_t position) {
      const parquet::arrow::SchemaField& field = manifest.schema_fields[position];
      Layout layout = layout_of(*field.field, name_);
      const auto& origin = manifest.origin_schema;
      locate(layout, field, origin ? origin->field(static_cast<int>(position)).get() : nullptr);
      return layout;
    });
  }

  // Adds what only the Parquet schema, or the Arrow schema that was stored with it, can tell.
  void locate(Layout& layout, const parquet::arrow::SchemaField& field,
              const arrow::Field* origin) {
    const arrow::DataType* meant = origin == nullptr ? nullptr : &storage_of(*origin->type());
    layout.defined = field.level_info.def_level;
    if (layout.children.size() != field.children.size()) {
      throw std::runtime_error("its stored Arrow schema does not match its columns");
    }
    for (std::size_t i = 0; i < layout.children.size(); ++i) {
      const bool known = meant != nullptr && i < meant->fields().size();
      locate(layout.children[i], field.children[i], known ? meant->fields()[i].get() : nullptr);
      layout.type.children[i].type = layout.children[i].type;
    }
    if (!layout.children.empty()) return;
    layout.column = field.column_index;
    const parquet::ColumnDescriptor& column = *footer_->schema()->Column(layout.column);
    if (column.logical_type()->is_interval()) {
      throw Error(Code::bad_input, name_ + ", column " + dray::quoted(column.path()->ToDotString()),
                  "dray cannot carry the type INTERVAL exactly",
                  "name the other columns with -r columns=...");
    }
    if (column.physical_type() == parquet::Type::INT96) {
      layout.form = Layout::Form::int96;
      if (in_nanoseconds_.find(mark_of(layout.column)) != std::string::npos) return;
      layout.type.scale = 6;
      in_microseconds_.push_back(layout.column);
    } else if (layout.ticks == 1000 && meant != nullptr && in_seconds(*meant)) {
      layout.type.scale = 0;
    }
  }

  static bool in_seconds(const arrow::DataType& type) {
    if (type.id() == arrow::Type::TIMESTAMP) {
      return static_cast<const arrow::TimestampType&>(type).unit() == arrow::TimeUnit::SECOND;
    }
    return type.Equals(arrow::time32(arrow::TimeUnit::SECOND));
  }

  std::string mark_of(int column) const {
    return "\n" + footer_->schema()->Column(column)->path()->ToDotString() + "\n";
  }

  bool has_nanoseconds(int column) const {
    const auto file = open_file();
    for (int group = 0; group < footer_->num_row_groups(); ++group) {
      const auto leaf =
          LeafReader::open(file->RowGroup(group)->Column(column), settings_.max_record_bytes);
      while (const std::size_t rows = leaf->fill(settings_.batch_bytes, settings_.batch_bytes)) {
        throw_if_stopped();
        const Column values = leaf->take(rows).values;
        for (std::size_t row = 0; row < values.rows; ++row) {
          if (needs_nanoseconds(values.text(row))) return true;
        }
      }
    }
    return false;
  }

  std::string name_;
  Options options_;
  Settings settings_;
  std::shared_ptr<arrow::MemoryPool> pool_;
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::shared_ptr<parquet::FileMetaData> footer_;
  std::vector<std::uint64_t> rows_before_{0};  // Each row group, and the end.
  Picked picked_;
  std::string in_nanoseconds_;
  std::vector<int> in_microseconds_;
  bool settled_ = false;
};

}  // namespace

std::unique_ptr<Decoder> decode_parquet(std::shared_ptr<const Input> input,
                                        const DecodeContext& context) {
  return reading_parquet(input->name(), context.settings,
                         [&] { return std::make_unique<ParquetDecoder>(*input, context); });
}

}  // namespace dray::columnar
