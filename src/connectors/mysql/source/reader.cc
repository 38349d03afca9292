#include "connectors/mysql/source/reader.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "connectors/mysql/source/decoder.h"
#include "dray/values.h"

namespace dray::mysql::source {
namespace {

class RowOrigin final : public Origin {
 public:
  RowOrigin(const std::shared_ptr<Reading>& reading, Piece piece)
      : reading_(reading),
        piece_(std::move(piece)),
        name_(reading->layout().shards[piece_.shard].url.name()) {}

  Location locate(std::uint64_t record) const override {
    const std::shared_ptr<Reading> reading = reading_.lock();
    Location location{name_, (reading ? reading->rows_before(piece_) : 0) + record + 1};
    if (const auto found = rejected.find(record); found != rejected.end()) {
      location.record = found->second;
    }
    return location;
  }

  std::map<std::uint64_t, std::string> rejected;  // The rows that the batch has lost.

 private:
  std::weak_ptr<Reading> reading_;  // A batch must not keep a snapshot open.
  Piece piece_;
  std::string name_;
};

// The columns to select. Without an index to follow, the server may choose its order by them.
std::vector<std::size_t> columns_to_fetch(const Shard& shard, std::vector<std::size_t> columns,
                                          bool may_replay) {
  if (may_replay && !shard.route.fixed_order) {
    columns.resize(shard.columns.size());
    std::iota(columns.begin(), columns.end(), 0);
  }
  return columns;
}

std::string statement_for(const Shard& shard, const std::vector<std::size_t>& columns,
                          const Piece& piece) {
  std::vector<std::string> list;
  list.reserve(columns.size());
  for (const std::size_t column : columns) list.push_back(expression_for(shard.columns[column]));
  if (list.empty()) list.emplace_back("NULL");
  return fmt::format("SELECT {} {}", fmt::join(list, ", "), piece.clauses);
}

// A NULL takes one bit on the wire, but its full width in a column.
BlockLimits limits_for(const Layout& layout, const std::vector<std::size_t>& columns) {
  std::size_t row_bytes = sizeof(Place);
  for (const std::size_t column : columns) {
    row_bytes += std::max(layout.schema[column].type.width(), sizeof(std::int32_t));
  }
  return {layout.settings.batch_bytes, layout.settings.batch_bytes / row_bytes + 1};
}

class PieceReader final : public Reader {
 public:
  PieceReader(std::shared_ptr<Reading> reading, Piece piece, std::vector<std::size_t> columns,
              bool may_replay)
      : reading_(std::move(reading)),
        layout_(reading_->layout()),
        shard_(layout_.shards[piece.shard]),
        piece_(std::move(piece)),
        columns_(std::move(columns)),
        fetched_(columns_to_fetch(shard_, columns_, may_replay)),
        cursor_(reading_->pool_of(shard_), piece_.turn, shard_.url.login.database, statement(),
                limits_for(layout_, columns_)) {
    for (const std::size_t column : columns_) fields_.push_back(find_field_of(column));
  }

  std::optional<Batch> next() override {
    const Bytes block = cursor_.read();
    if (block.empty()) {
      reading_->count_rows(piece_.turn.split, rows_);
      return std::nullopt;
    }
    RowDecoder decoder(block, cursor_.fields().size(), layout_.request.keeps_zero_dates);
    refuse_long_row(decoder.longest_row());
    Batch batch{.places = std::vector<Place>(decoder.rows())};
    std::iota(batch.places.begin(), batch.places.end(),
              std::exchange(rows_, rows_ + decoder.rows()));
    convert_into(batch, decode(decoder));
    return batch;
  }

 private:
  bool is_query() const { return !layout_.request.query.empty(); }

  std::string statement() const {
    std::string sql = is_query() ? layout_.request.query : statement_for(shard_, fetched_, piece_);
    trace("mysql: " + (is_query() ? sql : "SELECT ... " + piece_.clauses));
    return sql;
  }

  std::size_t find_field_of(std::size_t column) const {
    if (!is_query()) return std::ranges::lower_bound(fetched_, column) - fetched_.begin();
    const std::string& name = shard_.columns[column].name;
    const auto found = std::ranges::find(cursor_.fields(), name, &ResultField::name);
    if (found != cursor_.fields().end()) return found - cursor_.fields().begin();
    throw Error(Code::bad_input, shard_.url.name(),
                fmt::format("the query no longer gives the column {}", dray::quoted(name)),
                "run the job again");
  }

  void refuse_long_row(std::size_t bytes) const {
    const std::size_t limit = layout_.settings.max_record_bytes;
    if (bytes <= limit) return;
    throw Error(Code::limit, shard_.url.name(),
                fmt::format("a row has {} bytes, and the limit is {}", bytes, limit),
                limit < kMaxRecordBytes ? "raise --memory" : "leave it out with -r filter");
  }

  std::vector<Column> decode(RowDecoder& decoder) const {
    std::vector<Column> all;
    for (const ResultField& field : cursor_.fields()) all.push_back(decoder.next(field));
    std::vector<Column> wanted;
    for (std::size_t at = 0; at < columns_.size(); ++at) {
      Column& column = wanted.emplace_back(std::move(all.at(fields_[at])));
      // Only the catalog knows that a DATETIME holds instants.
      if (column.type.kind == Kind::timestamp) {
        column.type.instant = shard_.columns[columns_[at]].type.instant;
      }
    }
    return wanted;
  }

  // This also keeps a value whole, or rejects it, if its column has changed since it was described.
  void convert_into(Batch& batch, const std::vector<Column>& read) const {
    auto origin = std::make_shared<RowOrigin>(reading_, piece_);
    std::vector<Reject> rejects;
    for (std::size_t at = 0; at < read.size(); ++at) {
      const Field& field = layout_.schema[columns_[at]];
      std::vector<Fault> faults;
      batch.columns.push_back(convert(read[at], field.type, faults));
      for (const Fault& fault : faults) {
        const Place place = batch.places[fault.row];
        const std::string shown = dray::quoted(text_of(read[at], fault.row));
        rejects.push_back({place, field.name, shown + " " + fault.reason, fault.hint});
        origin->rejected.emplace(place, record_of(read, fault.row));
      }
    }
    if (!rejects.empty()) reject_rows(batch, rejects);
    batch.origin = std::move(origin);
  }

  std::string record_of(const std::vector<Column>& read, std::size_t row) const {
    Column record{.type = {.kind = Kind::record}, .rows = 1};
    for (std::size_t at = 0; at < read.size(); ++at) {
      record.children.push_back(take(read[at], RowList{static_cast<std::uint32_t>(row)}));
      record.type.children.push_back({layout_.schema[columns_[at]].name, read[at].type});
    }
    return std::string(to_json(record).text(0));
  }

  std::shared_ptr<Reading> reading_;
  const Layout& layout_;
  const Shard& shard_;
  Piece piece_;
  std::vector<std::size_t> columns_;
  std::vector<std::size_t> fetched_;
  Pool::Cursor cursor_;
  std::vector<std::size_t> fields_;  // Of the result, for each of `columns_`.
  std::uint64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<Reader> open_reader(std::shared_ptr<Reading> reading, Piece piece,
                                    const std::vector<std::size_t>& columns, bool may_replay) {
  return std::make_unique<PieceReader>(std::move(reading), std::move(piece), columns, may_replay);
}

}  // namespace dray::mysql::source
