#include "formats/orc_module/stripe_reader.h"

#include <algorithm>
#include <cstdlib>
#include <list>

#include "formats/orc_module/types.h"

namespace dray::columnar {
namespace {

// The library stops at a number of rows, not at a size. So it is asked for a few at first, and then
// for as many as would fill a batch if they were like the last.
constexpr std::size_t kFirstRows = 16;
constexpr std::size_t kMostRows = 16384;
constexpr std::size_t kGrowth = 8;

class StripeReader final : public Reader {
 public:
  StripeReader(StripeRead read, BatchMaker maker)
      : read_(std::move(read)),
        maker_(std::move(maker)),
        stripe_(read_.file->getStripe(read_.stripe)),
        in_file_order_(read_.positions) {
    std::ranges::sort(in_file_order_);
  }

  std::optional<Batch> next() override {
    return reading(read_.name, "ORC", [&]() -> std::optional<Batch> {
      if (rows_done_ == stripe_->getNumberOfRows()) return std::nullopt;
      if (!vector_ || first_ == vector_->numElements) decode_rows();
      return next_batch();
    });
  }

 private:
  bool has_fields() const { return read_.file->getType().getKind() == orc::STRUCT; }

  void open() {
    orc::RowReaderOptions options;
    options.range(stripe_->getOffset(), 1)
        .setUseTightNumericVector(true)
        .forcedScaleOnHive11Decimal(kOldDecimalScale);
    if (has_fields()) {
      options.include(std::list<std::uint64_t>(in_file_order_.begin(), in_file_order_.end()));
    }
    rows_ = read_.file->createRowReader(options);
    if (rows_done_ > 0) rows_->seekToRow(read_.rows_before + rows_done_);
  }

  // Where rows have grown so much that they do not fit together, goes back to read fewer.
  void decode_rows() {
    while (true) {
      try {
        return decode_wanted_rows();
      } catch (const LimitedPool::TooLarge&) {
        if (wanted_rows_ == 1) throw too_large(read_.name, max_block_bytes(read_.settings));
        vector_.reset();
        rows_.reset();
        wanted_rows_ = 1;
      }
    }
  }

  void decode_wanted_rows() {
    if (!rows_) open();
    const std::size_t rows = std::min(wanted_rows_, stripe_->getNumberOfRows() - rows_done_);
    if (!vector_ || vector_->capacity != rows) vector_ = rows_->createRowBatch(rows);
    if (!rows_->next(*vector_) || rows_->getRowNumber() != read_.rows_before + rows_done_) {
      throw std::runtime_error("its stripes overlap");
    }
    first_ = 0;
    const std::size_t fitting = read_.settings.batch_bytes / (bytes_of(rows) / rows + 1) + 1;
    // The vector is made anew for each new number.
    if (fitting < rows / 2 + 1 || fitting > rows + rows / 2) {
      wanted_rows_ = std::min({fitting, rows * kGrowth, kMostRows});
    }
  }

  std::size_t bytes_of(std::size_t rows) const { return imported_bytes({*vector_, first_, rows}); }

  Batch next_batch() {
    std::size_t rows = vector_->numElements - first_;
    for (; bytes_of(rows) > 2 * read_.settings.batch_bytes; rows /= 2) {
      if (rows > 1) continue;
      const std::size_t limit = read_.settings.max_record_bytes;
      if (bytes_of(1) > limit) throw row_too_large(read_.name, limit);
      break;
    }
    Batch batch = maker_.make(rows, [&](std::size_t index, std::vector<Fault>& faults) {
      return import_vector({vector_of(index), first_, rows}, *read_.layouts[index], read_.traits,
                           faults);
    });
    first_ += rows;
    rows_done_ += rows;
    return batch;
  }

  const orc::ColumnVectorBatch& vector_of(std::size_t index) const {
    if (!has_fields()) return *vector_;
    const auto field = std::ranges::lower_bound(in_file_order_, read_.positions[index]);
    return *dynamic_cast<const orc::StructVectorBatch&>(*vector_).fields.at(
        static_cast<std::size_t>(field - in_file_order_.begin()));
  }

  StripeRead read_;
  BatchMaker maker_;
  std::unique_ptr<orc::StripeInformation> stripe_;
  std::vector<std::size_t> in_file_order_;
  std::unique_ptr<orc::RowReader> rows_;
  std::unique_ptr<orc::ColumnVectorBatch> vector_;
  std::size_t first_ = 0;  // Of the vector's rows that are in no batch yet.
  std::size_t wanted_rows_ = kFirstRows;
  std::uint64_t rows_done_ = 0;
};

}  // namespace

char* LimitedPool::malloc(std::uint64_t size) {
  if (size > max_bytes_) throw TooLarge();
  void* bytes = std::malloc(size);
  if (bytes == nullptr) throw std::bad_alloc();
  return static_cast<char*>(bytes);
}

void LimitedPool::free(char* bytes) { std::free(bytes); }

std::unique_ptr<Reader> read_stripe(StripeRead read, BatchMaker maker) {
  return std::make_unique<StripeReader>(std::move(read), std::move(maker));
}

}  // namespace dray::columnar
