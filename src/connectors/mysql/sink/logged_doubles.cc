#include "connectors/mysql/sink/logged_doubles.h"

#include <utility>
#include <vector>

#include "dray/values.h"

namespace dray::mysql {
namespace {

class DoublesAsText final : public Writer {
 public:
  DoublesAsText(std::unique_ptr<Writer> writer, std::vector<std::size_t> doubles)
      : writer_(std::move(writer)), doubles_(std::move(doubles)) {}

  void write(Batch batch) override { writer_->write(retyped(std::move(batch), Kind::string)); }
  Batch write_early(Batch batch) override {
    return retyped(writer_->write_early(retyped(std::move(batch), Kind::string)), Kind::float64);
  }
  void dropped_duplicates() override { writer_->dropped_duplicates(); }
  Receipt finish() override { return writer_->finish(); }

 private:
  // A double's text reads back as the same double, so neither direction has faults.
  Batch retyped(Batch batch, Kind kind) const {
    if (batch.columns.empty()) return batch;
    std::vector<Fault> faults;
    for (const std::size_t at : doubles_) {
      batch.columns[at] = convert(batch.columns[at], {.kind = kind}, faults);
    }
    return batch;
  }

  std::unique_ptr<Writer> writer_;
  std::vector<std::size_t> doubles_;
};

}  // namespace

std::unique_ptr<Writer> keeping_logged_doubles(
    Session& session, Load& load, const std::function<std::unique_ptr<Writer>()>& open) {
  std::vector<std::size_t> doubles;
  for (std::size_t at = 0; at < load.columns.size(); ++at) {
    const TableColumn& column = load.columns[at];
    if (column.family == Family::floating && column.type.kind != Kind::float32)
      doubles.push_back(at);
  }
  if (doubles.empty() || session.kind() != ServerKind::mysql ||
      session.connection().value("SELECT @@log_bin AND @@binlog_format <> 'ROW'") != "1") {
    return open();
  }
  for (const std::size_t at : doubles) load.columns[at].type = {.kind = Kind::string};
  return std::make_unique<DoublesAsText>(open(), std::move(doubles));
}

}  // namespace dray::mysql
