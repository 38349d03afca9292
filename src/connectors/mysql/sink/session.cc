#include "connectors/mysql/sink/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "dray/digest.h"

namespace dray::mysql {
namespace {

// Stating it also clears the modes that refuse zero dates or change values.
constexpr std::string_view kSqlMode =
    "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION";

constexpr std::chrono::seconds kYear{365 * 86'400};  // The server's longest time-out.

std::int64_t whole_seconds(std::chrono::milliseconds time, std::int64_t least) {
  return std::clamp(std::chrono::ceil<std::chrono::seconds>(time).count(), least, kYear.count());
}

std::string lock_name(std::string_view id) { return literal(fmt::format("dray:{}", id)); }

}  // namespace

Session::Session(TableUrl url, std::chrono::milliseconds lock_timeout)
    : url_(std::move(url)),
      lock_timeout_(lock_timeout),
      id_(random_id()),
      name_(url_.name()),
      connection_(open()) {
  const auto spelled = [](const std::string& name) {
    return fmt::format("IF(@@lower_case_table_names, LOWER({0}), {0})", literal(name));
  };
  const Row row =
      connection_
          ->query(fmt::format("SELECT {}, {}, @@max_allowed_packet, @@max_binlog_cache_size",
                              spelled(database()), spelled(url_.table)))
          .at(0);
  table_ = row[1].value_or("");
  target_lock_ = lock_name(digest_of(identifier(row[0].value_or("")) + identifier(table_)));
  max_packet_ = std::stoull(row[2].value_or(""));
  max_transaction_ = std::stoull(row[3].value_or(""));
}

std::unique_ptr<Connection> Session::open() const {
  auto connection = std::make_unique<Connection>(url_.login, name_);
  connection->execute(fmt::format(
      "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = '{2}', "
      "sql_notes = 1, autocommit = 1, completion_type = 'NO_CHAIN', unique_checks = 1, "
      "foreign_key_checks = 1, transaction_isolation = 'REPEATABLE-READ', sql_safe_updates = 0, "
      "sql_quote_show_create = 1, sql_select_limit = 18446744073709551615, sql_big_selects = 1, "
      "max_execution_time = 0, wait_timeout = {0}, lock_wait_timeout = {1}, "
      "innodb_lock_wait_timeout = {1}",
      kYear.count(), whole_seconds(lock_timeout_, 1), kSqlMode));
  return connection;
}

void Session::lock() {
  // The second lock names this session, for is_alive() and reset().
  const std::string sql =
      fmt::format("SELECT GET_LOCK({0}, {2}) AND GET_LOCK({1}, {2})", target_lock_, lock_name(id_),
                  whole_seconds(lock_timeout_, 0));
  if (connection_->value(sql) != "1") {
    throw Error(Code::conflict, name_, "another run is writing to this table",
                "wait for it, or raise lock_timeout; `dray status` lists it");
  }
}

bool Session::is_alive(std::string_view id) {
  return connection_->value(fmt::format("SELECT IS_USED_LOCK({})", lock_name(id))).has_value();
}

void Session::reset() {
  try {
    connection_->execute("ROLLBACK");
    connection_->execute("UNLOCK TABLES");
    connection_->execute(fmt::format("SET autocommit = 1, sql_mode = '{}', lock_wait_timeout = {}",
                                     kSqlMode, whole_seconds(lock_timeout_, 1)));
    return;
  } catch (const ServerError&) {
    if (!connection_->lost()) throw;
  }
  connection_ = open();
  connection_->set_stoppable(false);
  if (const auto old = connection_->value(fmt::format("SELECT IS_USED_LOCK({})", lock_name(id_)))) {
    connection_->error_of("KILL " + *old);  // It may have ended meanwhile.
  }
  lock();
}

void Session::wait_for_tables(std::chrono::milliseconds time) {
  connection_->execute(fmt::format("SET lock_wait_timeout = {}", whole_seconds(time, 1)));
}

void set_backslash_escapes(Connection& connection, bool on) {
  connection.execute(
      fmt::format("SET sql_mode = '{}{}'", kSqlMode, on ? "" : ",NO_BACKSLASH_ESCAPES"));
}

}  // namespace dray::mysql
