#include "connectors/files/source/file_reader.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "connectors/files/source/partitions.h"
#include "dray/error.h"
#include "dray/values.h"

namespace dray::files {
namespace {

// Counts a file's records through all of its splits, and keeps its decoder for as long as a
// rejected row may have to be found.
class FileOrigin final : public Origin {
 public:
  FileOrigin(std::shared_ptr<const OpenFile> file, std::shared_ptr<const Origin> in_split,
             std::uint64_t records_before)
      : file_(std::move(file)), in_split_(std::move(in_split)), records_before_(records_before) {}

  Location locate(std::uint64_t record) const override {
    return in_split_->locate(record - records_before_);
  }

 private:
  std::shared_ptr<const OpenFile> file_;
  std::shared_ptr<const Origin> in_split_;
  std::uint64_t records_before_;
};

// Gives a column the type that the source has for it, and notes the values that would change.
Column retype(const Column& column, const Field& field, bool is_stored, const Batch& batch,
              std::vector<Reject>& rejects) {
  std::vector<Fault> faults;
  const bool to_untyped = field.type.kind == Kind::untyped;
  Column converted = convert(column, to_untyped ? Type{.kind = Kind::string} : field.type, faults);
  converted.type = field.type;
  const char* const hint =
      is_stored ? "the first file gives each column its type; copy the others on their own"
                : "the value is from the name of the file's folder; give the column another type";
  for (const Fault& fault : faults) {
    rejects.push_back({batch.places[fault.row], field.name,
                       dray::quoted(text_of(column, fault.row)) + " " + fault.reason, hint});
  }
  return converted;
}

class FileReader final : public Reader {
 public:
  FileReader(const Shape& shape, std::shared_ptr<const OpenFile> file,
             const std::vector<std::size_t>& columns)
      : file_(std::move(file)) {
    if (!file_->has_columns()) return;
    const std::vector<std::optional<std::size_t>> in_file = shape.match(*file_);
    const std::vector<Partition> partitions = partitions_of(file_->file.name);
    for (const std::size_t column : columns) {
      Wanted& wanted = wanted_.emplace_back(&shape.schema[column]);
      if (column < shape.stored) wanted.position = in_file[column];
      if (wanted.position) decoded_.push_back(*wanted.position);
      for (const Partition& partition : partitions) {
        if (same_name(partition.name, wanted.field->name)) wanted.constant = partition;
      }
    }
    std::ranges::sort(decoded_);
    for (Wanted& wanted : wanted_) {
      if (!wanted.position) continue;
      wanted.position = static_cast<std::size_t>(
          std::ranges::lower_bound(decoded_, *wanted.position) - decoded_.begin());
    }
  }

  void start(Split split) {
    split_ = std::move(split);
    reader_ = file_->decoder->open(split_, decoded_);
  }

  void start_whole(std::size_t split_bytes) {
    if (file_->has_columns()) splitter_ = file_->decoder->split(split_bytes);
  }

  std::optional<Batch> next() override {
    while (true) {
      if (std::optional<Batch> batch = reader_ ? reader_->next() : std::nullopt) {
        renumber(*batch);
        reshape(*batch);
        return batch;
      }
      reader_.reset();
      std::optional<Split> split = splitter_ ? splitter_->next() : std::nullopt;
      if (!split) return std::nullopt;
      records_before_ = records_;
      start(std::move(*split));
    }
  }

 private:
  struct Wanted {
    const Field* field;
    std::optional<std::size_t> position;  // In the decoder's batches.
    Partition constant;                   // Where the file lacks it.
  };

  void renumber(Batch& batch) {
    if (records_before_ > 0) {
      for (Place& place : batch.places) place += records_before_;
    }
    if (batch.rows() > 0) records_ = std::max(records_, batch.places.back() + 1);
    for (Reject& reject : batch.rejects) {
      reject.place += records_before_;
      records_ = std::max(records_, reject.place + 1);
    }
    if (batch.origin) {
      batch.origin = std::make_shared<FileOrigin>(file_, std::move(batch.origin), records_before_);
    }
  }

  void reshape(Batch& batch) const {
    std::vector<Column> columns;
    columns.reserve(wanted_.size());
    std::vector<Reject> rejects;
    for (const auto& [field, position, constant] : wanted_) {
      Column column = position ? std::move(batch.columns[*position])
                               : repeat(constant, field->type, batch.rows());
      columns.push_back(column.type == field->type
                            ? std::move(column)
                            : retype(column, *field, position.has_value(), batch, rejects));
    }
    batch.columns = std::move(columns);
    if (!rejects.empty()) reject_rows(batch, rejects);
  }

  std::shared_ptr<const OpenFile> file_;
  std::vector<Wanted> wanted_;
  std::vector<std::size_t> decoded_;
  std::unique_ptr<Splitter> splitter_;
  Split split_;
  std::unique_ptr<Reader> reader_;
  std::uint64_t records_before_ = 0;
  std::uint64_t records_ = 0;
};

}  // namespace

std::unique_ptr<Reader> read_split(const Shape& shape, std::shared_ptr<const OpenFile> file,
                                   const Split& split, const std::vector<std::size_t>& columns) {
  auto reader = std::make_unique<FileReader>(shape, std::move(file), columns);
  reader->start(split);
  return reader;
}

std::unique_ptr<Reader> read_whole(const Shape& shape, std::shared_ptr<const OpenFile> file,
                                   std::size_t split_bytes,
                                   const std::vector<std::size_t>& columns) {
  auto reader = std::make_unique<FileReader>(shape, std::move(file), columns);
  reader->start_whole(split_bytes);
  return reader;
}

}  // namespace dray::files
