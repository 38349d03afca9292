#include "connectors/mysql/server.h"

#include <fmt/format.h>
#include <mysqld_error.h>

#include <algorithm>
#include <utility>

namespace dray::mysql {
namespace {

// Stating it also clears the modes that refuse zero dates or change values.
constexpr std::string_view kSqlMode =
    "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION";

constexpr std::chrono::seconds kYear{365 * 86'400};  // The server's longest time-out.

}  // namespace

std::unique_ptr<Connection> open_connection(const Login& login, std::string where,
                                            std::chrono::milliseconds lock_timeout) {
  auto connection = std::make_unique<Connection>(login, std::move(where));
  connection->execute(fmt::format(
      "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = '{2}', "
      "sql_notes = 1, autocommit = 1, completion_type = 'NO_CHAIN', unique_checks = 1, "
      "foreign_key_checks = 1, transaction_isolation = 'REPEATABLE-READ', sql_safe_updates = 0, "
      "sql_quote_show_create = 1, sql_select_limit = 18446744073709551615, sql_big_selects = 1, "
      "max_execution_time = 0, wait_timeout = {0}, lock_wait_timeout = {1}, "
      "innodb_lock_wait_timeout = {1}",
      kYear.count(), whole_seconds(lock_timeout, 1), kSqlMode));
  return connection;
}

bool is_too_many_connections(const ServerError& error) {
  const unsigned number = error.number();
  return number == ER_CON_COUNT_ERROR || number == ER_TOO_MANY_USER_CONNECTIONS ||
         number == ER_USER_LIMIT_REACHED;
}

void set_backslash_escapes(Connection& connection, bool on) {
  connection.execute(
      fmt::format("SET sql_mode = '{}{}'", kSqlMode, on ? "" : ",NO_BACKSLASH_ESCAPES"));
}

std::int64_t whole_seconds(std::chrono::milliseconds time, std::int64_t least) {
  return std::clamp(std::chrono::ceil<std::chrono::seconds>(time).count(), least, kYear.count());
}

}  // namespace dray::mysql
