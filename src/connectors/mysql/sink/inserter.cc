#include "connectors/mysql/sink/inserter.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <mysqld_error.h>

#include <algorithm>
#include <bit>

#include "connectors/mysql/sink/refusal.h"
#include "dray/source.h"

namespace dray::mysql {
namespace {

// Far fewer values cost round trips; far more fall out of the CPU cache of the server.
constexpr std::size_t kValuesPerStatement = 4096;
// A wide row's values cost the server less each, so a round trip needs more of them.
constexpr std::size_t kWideRowsPerStatement = 64;
constexpr std::size_t kLargestPacket = std::size_t{1} << 20;

std::size_t rows_per_statement(std::size_t columns) {
  constexpr std::size_t kMostPlaceholders = 65535;
  // One more column may hold a generated id.
  return std::min(
      std::max(kValuesPerStatement / std::max<std::size_t>(columns, 1), kWideRowsPerStatement),
      kMostPlaceholders / (columns + 1));
}

}  // namespace

Inserter::Inserter(Connection& connection, const Load& load)
    : connection_(connection),
      load_(load),
      most_rows_(rows_per_statement(load.columns.size())),
      rows_at_once_(most_rows_) {
  std::vector<TableColumn> columns = load.columns;
  if (load.first_id) columns.push_back(column_of(load.generated_id, "bigint unsigned", ""));
  column_list_ = column_list(columns);
  for (const TableColumn& column : columns) types_.push_back(wire_type_of(column.type));
}

void Inserter::insert(const WireRows& rows, std::size_t begin, std::size_t end,
                      const Refused& refused) {
  const std::size_t largest_packet = std::min(kLargestPacket, load_.max_packet);
  std::size_t suspects_end = begin;  // A bad row is known to lie before this.
  while (begin < end) {
    throw_if_stopped();
    // Only powers of two, so that few statements need preparing.
    std::size_t count = std::bit_floor(std::min(rows_at_once_, end - begin));
    while (count > 1 && rows.sizes().packet_bytes(begin, begin + count) > largest_packet)
      count /= 2;
    const std::optional<ServerError> error = send(rows, begin, begin + count);
    if (error && count > 1) {
      suspects_end = begin + count;
      rows_at_once_ = count / 2;
      continue;
    }
    if (error) {
      refused(begin, *error);
      suspects_end = begin;
    } else if (begin + count < suspects_end) {
      rows_at_once_ = std::max<std::size_t>((suspects_end - begin - count) / 2, 1);
    } else {
      rows_at_once_ = std::min(rows_at_once_ * 2, most_rows_);
    }
    begin += count;
  }
}

bool Inserter::would_clash(std::string_view row) {
  connection_.execute("ROLLBACK");
  const std::size_t null_bytes = Statement::null_bytes(types_.size());
  Statement& statement = statement_for(1);
  const Statement::Parameters into = statement.begin(packet_, row.size());
  std::copy_n(row.begin(), null_bytes, into.nulls);
  try {
    statement.execute(packet_, std::ranges::copy(row.substr(null_bytes), into.values).out);
    return false;
  } catch (const ServerError& error) {
    if (!blames_a_row(error)) throw;
    return is_clash(error, load_);
  }
}

std::optional<ServerError> Inserter::send(const WireRows& rows, std::size_t begin,
                                          std::size_t end) {
  const bool quick = load_.pass == Pass::quick;
  Statement& statement = statement_for(end - begin);
  if (!quick) connection_.execute("SAVEPOINT dray");
  const Statement::Parameters into = statement.begin(packet_, rows.sizes().value_bytes(begin, end));
  std::uint64_t inserted = 0;
  try {
    inserted = statement.execute(packet_, rows.encode(begin, end, into));
  } catch (const ServerError& error) {
    // Connections that share a staging table deadlock only over keys that its collation equates.
    if (error.number() == ER_LOCK_DEADLOCK && load_.connections > 1) throw Restart();
    if (!blames_a_row(error)) throw;
    // The server looks for a duplicate first, so an orphan out of its turn might yet be superseded.
    const bool orphan =
        error.number() == ER_NO_REFERENCED_ROW_2 && load_.on_duplicate != Duplicates::reject;
    if ((orphan || is_clash(error, load_)) && !load_.settles_clashes) throw Restart();
    return error;
  }
  // The server has kept what it warned about, and only a savepoint can take that back.
  if (std::optional<ServerError> warning = find_warning(connection_, load_)) {
    if (quick) throw Restart();
    connection_.execute("ROLLBACK TO dray");
    return warning;
  }
  if (inserted != end - begin) {
    throw Error(Code::server, load_.target,
                fmt::format("the server was sent {} rows and stored {}", end - begin, inserted),
                "look for a proxy or plug-in that rewrites statements");
  }
  return std::nullopt;
}

Statement& Inserter::statement_for(std::size_t rows) {
  if (const auto found = statements_.find(rows); found != statements_.end()) return found->second;
  const std::string row = fmt::format("({})", fmt::join(std::string(types_.size(), '?'), ","));
  const std::string sql = fmt::format("INSERT INTO {} ({}) VALUES {}", identifier(load_.table),
                                      column_list_, fmt::join(std::vector(rows, row), ","));
  return statements_.try_emplace(rows, connection_, sql, types_).first->second;
}

}  // namespace dray::mysql
