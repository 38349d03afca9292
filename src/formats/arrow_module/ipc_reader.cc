#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "formats/arrow_module/arrays.h"
#include "formats/arrow_module/bridge.h"
#include "formats/arrow_module/ipc_messages.h"
#include "formats/arrow_module/module.h"
#include "formats/columnar/picked.h"

namespace dray::columnar {
namespace {

constexpr std::string_view kFormat = "Arrow";

using NextBatch = std::function<std::shared_ptr<arrow::RecordBatch>()>;

// Cuts record batches to size.
class IpcReader final : public Reader {
 public:
  struct Wanted {
    int position;  // In the record batches.
    const Layout* layout;
  };

  IpcReader(std::shared_ptr<arrow::MemoryPool> pool, NextBatch next_batch,
            std::vector<Wanted> wanted, BatchMaker maker, std::string name, Settings settings)
      : pool_(std::move(pool)),
        next_batch_(std::move(next_batch)),
        wanted_(std::move(wanted)),
        maker_(std::move(maker)),
        name_(std::move(name)),
        settings_(std::move(settings)) {}

  std::optional<Batch> next() override {
    return reading(name_, kFormat, [&]() -> std::optional<Batch> {
      while (!held_ || row_ == held_->batch->num_rows()) {
        if (!load()) return std::nullopt;
      }
      const std::size_t rows = rows_that_fit();
      const std::int64_t first = std::exchange(row_, row_ + static_cast<std::int64_t>(rows));
      return maker_.make(rows, [&](std::size_t i, std::vector<Fault>& faults) {
        return import_array(array(wanted_[i]), first, rows, *wanted_[i].layout, held_, faults);
      });
    });
  }

 private:
  // Columns share the batch's buffers, which go back to the pool.
  struct Held {
    std::shared_ptr<arrow::MemoryPool> pool;
    std::shared_ptr<arrow::RecordBatch> batch;
  };

  const arrow::ArrayData& array(const Wanted& wanted) const {
    return *held_->batch->column_data()[wanted.position];
  }

  bool load() {
    held_.reset();
    auto batch = next_batch_();
    if (!batch) return false;
    if (batch->num_rows() < 0) throw std::runtime_error("a batch has a negative length");
    check(batch->Validate());
    held_ = std::make_shared<Held>(Held{pool_, std::move(batch)});
    row_ = 0;
    for (const Wanted& wanted : wanted_) {
      check(arrow::MakeArray(structure_of(array(wanted)))->ValidateFull());
    }
    return true;
  }

  std::size_t bytes_of(std::size_t rows, std::size_t limit) const {
    std::size_t total = rows * sizeof(Place);
    for (const Wanted& wanted : wanted_) {
      if (total <= limit) total += imported_bytes(array(wanted), row_, rows, limit);
    }
    return total;
  }

  std::size_t rows_that_fit() {
    const std::size_t limit = 2 * settings_.batch_bytes;
    const auto left = static_cast<std::size_t>(held_->batch->num_rows() - row_);
    for (std::size_t rows = std::min(rows_wanted_, left); rows > 1; rows /= 2) {
      const std::size_t bytes = bytes_of(rows, limit);
      if (bytes > limit) continue;
      rows_wanted_ = rows * settings_.batch_bytes / bytes + 1;
      return rows;
    }
    rows_wanted_ = 2;
    const std::size_t most = settings_.max_record_bytes;
    if (bytes_of(1, most) > most) throw row_too_large(name_, most);
    return 1;
  }

  std::shared_ptr<arrow::MemoryPool> pool_;
  NextBatch next_batch_;
  std::vector<Wanted> wanted_;
  BatchMaker maker_;
  std::string name_;
  Settings settings_;
  std::shared_ptr<Held> held_;
  std::int64_t row_ = 0;
  std::size_t rows_wanted_ = settings_.batch_bytes;
};

// What the stream and file forms share.
class IpcDecoder : public Decoder {
 public:
  IpcDecoder(std::string name, Settings settings)
      : name_(std::move(name)), settings_(std::move(settings)) {}

  const Schema& schema() const override { return picked_.schema; }

  std::unique_ptr<Reader> open(const Split& split,
                               const std::vector<std::size_t>& columns) const override {
    auto pool = padded_pool(name_, max_bytes());
    arrow::ipc::IpcReadOptions options = read_options();
    options.memory_pool = pool.get();
    std::vector<int>& fields = options.included_fields;
    for (const std::size_t column : columns)
      fields.push_back(static_cast<int>(picked_.positions[column]));
    std::ranges::sort(fields);
    std::vector<IpcReader::Wanted> wanted;
    for (const std::size_t column : columns) {
      const auto found =
          std::ranges::lower_bound(fields, static_cast<int>(picked_.positions[column]));
      wanted.push_back({static_cast<int>(found - fields.begin()), &picked_.layouts[column]});
    }
    NextBatch next_batch = reading(name_, kFormat, [&] { return batches_of(split, options); });
    return std::make_unique<IpcReader>(std::move(pool), std::move(next_batch), std::move(wanted),
                                       BatchMaker(picked_, columns, name_, rows_before(split)),
                                       name_, settings_);
  }

 protected:
  static arrow::ipc::IpcReadOptions read_options() {
    arrow::ipc::IpcReadOptions options;
    options.use_threads = false;
    options.max_recursion_depth = kMaxNesting + 1;
    options.memory_pool = arrow::system_memory_pool();
    options.ensure_alignment = arrow::ipc::Alignment::kDataTypeSpecificAlignment;
    return options;
  }

  std::size_t max_bytes() const { return max_block_bytes(settings_); }

  void pick_from(const arrow::Schema& schema, const Options& options) {
    picked_ = pick(name_, schema.field_names(), options, [&](std::size_t position) {
      return layout_of(*schema.fields()[position], name_);
    });
  }

 private:
  virtual NextBatch batches_of(const Split& split,
                               const arrow::ipc::IpcReadOptions& options) const = 0;
  virtual std::function<std::uint64_t()> rows_before(const Split& split) const = 0;

  std::string name_;
  Settings settings_;
  Picked picked_;
};

class StreamDecoder final : public IpcDecoder {
 public:
  StreamDecoder(const std::shared_ptr<const Input>& input, const DecodeContext& context)
      : IpcDecoder(input->name(), context.settings) {
    if (input->head(1).empty()) return;
    stream_ = std::make_unique<IpcStream>(input, max_bytes());
    pick_from(*open_stream(stream_->schema_message(), read_options())->schema(), context.options);
  }

  std::unique_ptr<Splitter> split(std::size_t split_bytes) const override {
    return stream_ ? stream_->split(split_bytes) : splitter_of({});
  }

 private:
  static std::shared_ptr<arrow::RecordBatchReader> open_stream(
      const Buffer& bytes, const arrow::ipc::IpcReadOptions& options) {
    return unwrap(arrow::ipc::RecordBatchStreamReader::Open(
        std::make_shared<arrow::io::BufferReader>(arrow_buffer(bytes)), options));
  }

  NextBatch batches_of(const Split& split,
                       const arrow::ipc::IpcReadOptions& options) const override {
    return [reader = open_stream(stream_->bytes_of(split), options)] {
      return unwrap(reader->Next());
    };
  }

  std::function<std::uint64_t()> rows_before(const Split& split) const override {
    return [rows = IpcStream::rows_before(split)] { return rows; };
  }

  std::unique_ptr<IpcStream> stream_;
};

// A split is a range of the record batches that the footer lists.
class FileDecoder final : public IpcDecoder {
 public:
  FileDecoder(const Input& input, const DecodeContext& context)
      : IpcDecoder(input.name(), context.settings),
        file_(arrow_file(input.file(), input.name(), max_bytes())),
        counter_(std::make_shared<RowCounter>(input.name(), open_file(read_options()))) {
    pick_from(*counter_->reader->schema(), context.options);
  }

  std::unique_ptr<Splitter> split(std::size_t split_bytes) const override {
    const std::uint64_t batches = counter_->reader->num_record_batches();
    const std::uint64_t size = unwrap(file_->GetSize());
    // Each split reads the footer and the dictionaries again, so they are few.
    const std::uint64_t count = std::min({batches, size / split_bytes + 1, std::uint64_t{1024}});
    std::vector<Split> splits;
    for (std::uint64_t i = 0; i < count; ++i) {
      splits.push_back(
          {.where = fmt::format("{} {}", batches * i / count, batches * (i + 1) / count),
           .weight = size * (i + 1) / count - size * i / count});
    }
    return splitter_of(std::move(splits));
  }

 private:
  using FileReader = std::shared_ptr<arrow::ipc::RecordBatchFileReader>;

  // The footer has no row counts, so they are found only when a rejected row must be named.
  struct RowCounter {
    std::uint64_t rows_before(std::size_t batch) {
      const std::scoped_lock lock(mutex);
      while (totals.size() <= batch) {
        const int next = static_cast<int>(totals.size()) - 1;
        const auto rows =
            reading(name, kFormat, [&] { return unwrap(reader->ReadRecordBatch(next)); });
        totals.push_back(totals.back() + rows->num_rows());
      }
      return totals[batch];
    }

    std::string name;
    FileReader reader;
    std::mutex mutex;
    std::vector<std::uint64_t> totals{0};
  };

  FileReader open_file(const arrow::ipc::IpcReadOptions& options) const {
    return unwrap(arrow::ipc::RecordBatchFileReader::Open(file_, options));
  }

  NextBatch batches_of(const Split& split,
                       const arrow::ipc::IpcReadOptions& options) const override {
    const int end = std::stoi(split.where.substr(split.where.find(' ')));
    // Asked for some fields, Arrow would read them into a buffer that is neither padded nor
    // limited.
    arrow::ipc::IpcReadOptions whole = options;
    const std::vector<int> fields = std::exchange(whole.included_fields, {});
    return [reader = open_file(whole), fields, next = std::stoi(split.where), end]() mutable {
      if (next == end) return std::shared_ptr<arrow::RecordBatch>();
      return unwrap(unwrap(reader->ReadRecordBatch(next++))->SelectColumns(fields));
    };
  }

  std::function<std::uint64_t()> rows_before(const Split& split) const override {
    return [counter = counter_, batch = std::stoul(split.where)] {
      return counter->rows_before(batch);
    };
  }

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::shared_ptr<RowCounter> counter_;
};

}  // namespace

std::unique_ptr<Decoder> decode_ipc(std::shared_ptr<const Input> input,
                                    const DecodeContext& context) {
  return reading(input->name(), kFormat, [&]() -> std::unique_ptr<Decoder> {
    if (input->head(6).view() == "ARROW1") return std::make_unique<FileDecoder>(*input, context);
    return std::make_unique<StreamDecoder>(input, context);
  });
}

}  // namespace dray::columnar
