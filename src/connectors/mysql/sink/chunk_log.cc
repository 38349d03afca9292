#include "connectors/mysql/sink/chunk_log.h"

#include <fmt/format.h>
#include <mysqld_error.h>

#include <algorithm>
#include <span>
#include <utility>

namespace dray::mysql {
namespace {

constexpr std::size_t kMostDigestsPerRecord = 4096;
constexpr std::size_t kRecordsPerRead = 2;
constexpr std::size_t kBytesPerEntry = 72;  // Of a hash table.

constexpr std::string_view kColumns = R"(
  number BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
  fate ENUM('written', 'superseded', 'rejected') NOT NULL,
  size INT UNSIGNED NOT NULL,
  digests MEDIUMBLOB NOT NULL,
  reject_column MEDIUMBLOB,
  reject_reason MEDIUMBLOB,
  reject_hint MEDIUMBLOB)";

std::string digests_literal(std::span<const UInt128> digests) {
  return hex_literal({reinterpret_cast<const char*>(digests.data()), digests.size_bytes()});
}

}  // namespace

std::string chunk_table_of(std::string_view session) {
  return fmt::format("_dray_{}_chunks", session);
}

void create_chunk_table(Connection& connection, const std::string& table) {
  connection.execute(fmt::format(
      "CREATE TABLE {} ({}) ENGINE=InnoDB COMMENT='The chunks of a dray run that has not finished'",
      identifier(table), kColumns));
}

void drop_chunk_table(Connection& connection, const std::string& table) {
  connection.execute("DROP TABLE IF EXISTS " + identifier(table));
}

ChunkCounts count_chunks(Connection& connection, const std::string& table) {
  try {
    const Row sums = connection
                         .query(
                             "SELECT SUM(IF(fate = 'written', size, 0)), "
                             "SUM(IF(fate = 'superseded', size, 0)) FROM " +
                             identifier(table))
                         .at(0);
    return {std::stoull(sums[0].value_or("0")), std::stoull(sums[1].value_or("0"))};
  } catch (const ServerError& error) {
    if (error.number() != ER_NO_SUCH_TABLE) throw;
    return {};
  }
}

std::string hex_literal(std::string_view bytes) {
  std::string text = "X'";
  text.reserve(bytes.size() * 2 + 3);
  for (const char byte : bytes) {
    text += "0123456789ABCDEF"[static_cast<std::uint8_t>(byte) >> 4];
    text += "0123456789ABCDEF"[byte & 15];
  }
  return text += '\'';
}

void ChunkRecord::store(Connection& connection, const std::string& table,
                        std::size_t max_packet) const {
  const std::size_t most =
      std::clamp<std::size_t>(max_packet / sizeof(UInt128) / 8, 1, kMostDigestsPerRecord);
  std::string values;
  const auto flush = [&] {
    if (values.empty()) return;
    connection.execute(fmt::format(
        "INSERT INTO {} (fate, size, digests, reject_column, reject_reason, reject_hint) VALUES {}",
        identifier(table), std::exchange(values, {})));
  };
  const auto add_record = [&](const std::string& record) {
    values += (values.empty() ? "" : ",") + record;
    if (values.size() >= most * sizeof(UInt128) * 2) flush();
  };
  for (const auto& [fate, all] : {std::pair{"written", std::span(written_)},
                                  std::pair{"superseded", std::span(superseded_)}}) {
    for (std::size_t at = 0; at < all.size(); at += most) {
      const std::span<const UInt128> part = all.subspan(at, std::min(most, all.size() - at));
      add_record(fmt::format("('{}', {}, {}, NULL, NULL, NULL)", fate, part.size(),
                             digests_literal(part)));
    }
  }
  for (const auto& [row, reject] : rejected_) {
    add_record(fmt::format("('rejected', 1, {}, {}, {}, {})", digests_literal({&row, 1}),
                           hex_literal(reject.column), hex_literal(reject.reason),
                           hex_literal(reject.hint)));
  }
  flush();
}

CommittedRows::CommittedRows(Connection& connection, std::string table, std::size_t memory)
    : connection_(connection), table_(std::move(table)), memory_(memory) {
  const ChunkCounts counts = count_chunks(connection_, table_);
  missing_ = counts.written + counts.superseded;
}

std::optional<CommittedRows::Verdict> CommittedRows::take(UInt128 row) {
  std::optional<Verdict> verdict = take_if_read(row);
  while (!verdict && missing_ > 0 && read_more()) verdict = take_if_read(row);
  if (verdict && verdict->fate != Fate::rejected && --missing_ == 0) {
    while (read_more()) continue;  // Only rejects are left.
  }
  return verdict;
}

// Of equal rows it is the first that was written.
std::optional<CommittedRows::Verdict> CommittedRows::take_if_read(UInt128 row) {
  if (const auto found = kept_.find(row); found != kept_.end()) {
    ChunkCounts& counts = found->second;
    const Fate fate = counts.written > 0 ? Fate::written : Fate::superseded;
    --(fate == Fate::written ? counts.written : counts.superseded);
    if (counts.written + counts.superseded == 0) kept_.erase(found);
    return Verdict{fate};
  }
  const auto rejected = rejected_.extract(row);
  if (!rejected) return std::nullopt;
  return Verdict{Fate::rejected, std::move(rejected.mapped())};
}

bool CommittedRows::is_full() const {
  return !all_read_ && (kept_.size() + 4 * rejected_.size()) * kBytesPerEntry > memory_;
}

void CommittedRows::forget() {
  connection_.execute("DELETE FROM " + identifier(table_));
  connection_.execute("COMMIT");
  missing_ = 0;
  all_read_ = true;
  kept_.clear();
  rejected_.clear();
}

bool CommittedRows::read_more() {
  if (all_read_ || is_full()) return false;
  const std::vector<Row> records = connection_.query(
      fmt::format("SELECT number, fate, digests, reject_column, reject_reason, reject_hint FROM {} "
                  "WHERE number > {} ORDER BY number LIMIT {}",
                  identifier(table_), last_read_, kRecordsPerRead));
  for (const Row& record : records) {
    const auto text = [&](std::size_t at) { return record[at].value_or(""); };
    last_read_ = std::stoull(text(0));
    const std::string digests = text(2);
    if (record[1] == "rejected") {
      rejected_.emplace(load<UInt128>(digests.data()), Reject{0, text(3), text(4), text(5)});
      continue;
    }
    const auto count = record[1] == "written" ? &ChunkCounts::written : &ChunkCounts::superseded;
    for (std::size_t at = 0; at < digests.size(); at += sizeof(UInt128)) {
      ++(kept_[load<UInt128>(&digests[at])].*count);
    }
  }
  all_read_ = records.empty();
  return !all_read_;
}

}  // namespace dray::mysql
