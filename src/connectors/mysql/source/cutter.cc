#include "connectors/mysql/source/cutter.h"

#include <fmt/format.h>

#include <algorithm>

namespace dray::mysql::source {
namespace {

constexpr std::uint64_t kFirstRows = 1024;
constexpr std::uint64_t kGrowth = 4;

}  // namespace

Cutter::Cutter(const Route& route, std::uint64_t most_rows)
    : route_(route),
      key_(route.key.value()),
      most_rows_(std::max<std::uint64_t>(most_rows, 1)),
      rows_(std::min(kFirstRows, most_rows_)) {}

Cutter::Range Cutter::next(Connection& connection) {
  std::optional<Bound> end = guess(connection);
  if (!end) end = walk(connection);
  Range range{route_.clauses(conditions(end)), rows_};
  done_ = !end;
  start_ = std::move(end);
  rows_ = std::min(rows_ * kGrowth, most_rows_);
  return range;
}

// Counting rows costs the server a fifth of what sending them does. So where an integer key seems
// to go on as it did, take the server's estimate instead; it tends to be twice the truth.
std::optional<Bound> Cutter::guess(Connection& connection) const {
  const std::optional<Int128> start = number_of(start_);
  const auto width = static_cast<Int128>(step_ * static_cast<double>(rows_));
  if (!start || width == 0) return std::nullopt;
  const Bound end = {fmt::to_string(*start + width)};
  const std::uint64_t rows = estimate_rows(connection, route_, conditions(end));
  // No estimate passes half of the table.
  const bool fits = rows >= rows_ / 2 && rows <= std::min(rows_ * 3, route_.rows / 3);
  return fits ? std::optional(end) : std::nullopt;
}

std::optional<Bound> Cutter::walk(Connection& connection) {
  const std::vector<Row> found = connection.query(
      fmt::format("SELECT {} {} LIMIT 1 OFFSET {}", key_.place(),
                  route_.clauses(conditions(std::nullopt), route_.filter_narrows), rows_ - 1));
  if (found.empty()) return std::nullopt;
  Bound end = key_.bound_of(found[0]);
  if (end == start_) {
    throw Error(Code::server, "", fmt::format("the index {} is out of order", key_.name),
                "run CHECK TABLE");
  }
  const std::optional<Int128> from = number_of(start_);
  const std::optional<Int128> to = number_of(end);
  step_ = from && to ? static_cast<double>(*to - *from) / static_cast<double>(rows_) : 0;
  return end;
}

std::vector<std::string> Cutter::conditions(const std::optional<Bound>& end) const {
  std::vector<std::string> conditions;
  if (start_) conditions.push_back(key_.after(*start_));
  if (end) conditions.push_back(key_.up_to(*end));
  return conditions;
}

// The bound's first value, if it is an integer.
std::optional<Int128> Cutter::number_of(const std::optional<Bound>& bound) const {
  if (!bound || key_.parts[0].column.family != Family::integer) return std::nullopt;
  const std::optional<std::string>& text = bound->front();
  if (!text) return std::nullopt;
  const bool negative = text->starts_with('-');
  Int128 number = 0;
  for (const char digit : text->substr(negative ? 1 : 0)) number = number * 10 + (digit - '0');
  return negative ? -number : number;
}

}  // namespace dray::mysql::source
