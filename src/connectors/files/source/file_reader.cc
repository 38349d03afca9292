#include "connectors/files/source/file_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "connectors/files/source/partitions.h"
#include "dray/error.h"
#include "dray/values.h"

namespace dray::files {
namespace {

[[noreturn]] void refuse_columns(const Shape& shape, const OpenFile& file, std::string_view name,
                                 bool is_extra, std::string_view noun) {
  throw Error(Code::bad_input, file.file.name,
              is_extra ? fmt::format("it has the {} {}, which {} lacks", noun, dray::quoted(name),
                                     shape.first_file)
                       : fmt::format("it lacks the {} {}, which {} has", noun, dray::quoted(name),
                                     shape.first_file),
              "files must agree on their columns; choose those that do with a glob");
}

// The position in `found` of each of `wanted`.
std::vector<std::size_t> match_names(const std::vector<std::string>& wanted,
                                     const std::vector<std::string>& found, const Shape& shape,
                                     const OpenFile& file, std::string_view noun) {
  std::vector<std::size_t> positions;
  std::vector<bool> taken(found.size());
  for (const std::string& name : wanted) {
    const auto fits = [&](std::size_t at) { return !taken[at] && same_name(found[at], name); };
    std::size_t at = positions.size();
    if (at >= found.size() || !fits(at)) {
      for (at = 0; at < found.size() && !fits(at);) ++at;
    }
    if (at == found.size()) refuse_columns(shape, file, name, false, noun);
    taken[at] = true;
    positions.push_back(at);
  }
  const auto extra = static_cast<std::size_t>(std::ranges::find(taken, false) - taken.begin());
  if (extra < found.size()) refuse_columns(shape, file, found[extra], true, noun);
  return positions;
}

std::vector<std::string> names_of(const std::vector<Partition>& partitions) {
  std::vector<std::string> names;
  names.reserve(partitions.size());
  for (const Partition& partition : partitions) names.push_back(partition.name);
  return names;
}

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

// Gives a column the type that the first file has for it, and notes the values that would change.
Column retype(const Column& column, const Field& field, const Batch& batch,
              std::vector<Reject>& rejects) {
  std::vector<Fault> faults;
  const bool to_untyped = field.type.kind == Kind::untyped;
  Column converted = convert(column, to_untyped ? Type{.kind = Kind::string} : field.type, faults);
  converted.type = field.type;
  for (const Fault& fault : faults) {
    rejects.push_back({batch.places[fault.row], field.name,
                       dray::quoted(text_of(column, fault.row)) + " " + fault.reason,
                       "the first file gives each column its type; copy the others on their own"});
  }
  return converted;
}

class FileReader final : public Reader {
 public:
  FileReader(const Shape& shape, std::shared_ptr<const OpenFile> file,
             const std::vector<std::size_t>& columns)
      : file_(std::move(file)) {
    if (!file_->has_columns()) return;
    const std::vector<std::size_t> in_file = match_columns(shape, *file_);
    std::vector<Partition> partitions = partitions_of(file_->file.name);
    match_names(shape.partition_names, names_of(partitions), shape, *file_, "partition folder");
    for (const std::size_t column : columns) {
      const Field& field = shape.schema[column];
      if (column < shape.stored) {
        wanted_.push_back({&field, in_file[column]});
        decoded_.push_back(in_file[column]);
      } else {
        partitions_.push_back(*std::ranges::find_if(
            partitions, [&](const Partition& found) { return same_name(found.name, field.name); }));
      }
    }
    std::ranges::sort(decoded_);
    for (Wanted& wanted : wanted_) {
      wanted.position = static_cast<std::size_t>(
          std::ranges::lower_bound(decoded_, wanted.position) - decoded_.begin());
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
    std::size_t position;  // In the decoder's batches.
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
    columns.reserve(wanted_.size() + partitions_.size());
    std::vector<Reject> rejects;
    for (const auto& [field, position] : wanted_) {
      Column& column = batch.columns[position];
      columns.push_back(column.type == field->type ? std::move(column)
                                                   : retype(column, *field, batch, rejects));
    }
    for (const Partition& partition : partitions_)
      columns.push_back(repeat(partition, batch.rows()));
    batch.columns = std::move(columns);
    if (!rejects.empty()) reject_rows(batch, rejects);
  }

  std::shared_ptr<const OpenFile> file_;
  std::vector<Wanted> wanted_;
  std::vector<std::size_t> decoded_;
  std::vector<Partition> partitions_;
  std::unique_ptr<Splitter> splitter_;
  Split split_;
  std::unique_ptr<Reader> reader_;
  std::uint64_t records_before_ = 0;
  std::uint64_t records_ = 0;
};

}  // namespace

Shape Shape::of(const OpenFile& first) {
  if (!first.has_columns()) return {};
  Shape shape{.schema = first.decoder->schema(),
              .stored = first.decoder->schema().size(),
              .partition_names = names_of(partitions_of(first.file.name)),
              .first_file = first.file.name};
  for (const std::string& name : shape.partition_names) {
    if (!find_field(shape.schema, name)) shape.schema.push_back({name, {.kind = Kind::untyped}});
  }
  return shape;
}

std::vector<std::size_t> match_columns(const Shape& shape, const OpenFile& file) {
  std::vector<std::string> stored = dray::names_of(shape.schema);
  stored.resize(shape.stored);
  return match_names(stored, dray::names_of(file.decoder->schema()), shape, file, "column");
}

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
