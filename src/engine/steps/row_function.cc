#include "engine/steps/row_function.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <limits>

#include "engine/scan.h"
#include "engine/sql/column_use.h"

namespace dray {
namespace {

// The table's first column. Results name their rows by it, so the rest need not come back.
using sql::kRowNumber;

// The table that this thread's statement is about to read.
thread_local const Batch* current_table = nullptr;

sql::Table::Scan scan_current_table(const std::vector<std::size_t>& columns) {
  std::optional<Batch> batch = Batch{.places = current_table->places};
  for (const std::size_t column : columns) {
    batch->columns.push_back(current_table->columns[column]);
    if (batch->columns.back().rows != batch->rows()) {
      throw Error(Code::internal, "", "an expression reads a column that it does not mention");
    }
  }
  return [batch = std::move(batch)]() mutable { return std::exchange(batch, std::nullopt); };
}

Column row_numbers(std::size_t rows) {
  Bytes numbers;
  char* out = numbers.extend(rows * sizeof(std::uint32_t));
  for (std::uint32_t row = 0; row < rows; ++row) out = store(out, row);
  return {.type = {.kind = Kind::uint32}, .rows = rows, .values = numbers.finish()};
}

// Whether the tokens use lines only as the first argument of functions that search their bytes, so
// that DuckDB never decodes or returns one.
bool only_searches(sql::Tokens tokens, const std::string& column) {
  static constexpr std::array<std::string_view, 3> kSearches = {"contains", "starts_with",
                                                                "ends_with"};
  if (sql::uses_all_columns(tokens)) return false;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens[i].is_name() || !same_name(tokens[i].name(), column)) continue;
    const bool searched = i >= 2 && i + 3 < tokens.size() &&
                          sql::mentions(tokens.subspan(i - 2, 1), kSearches) &&
                          tokens[i - 1].is("(") && tokens[i + 1].is(",") &&
                          tokens[i + 2].kind == sql::Token::Kind::literal && tokens[i + 3].is(")");
    if (!searched) return false;
  }
  return true;
}

std::optional<RowList> rows_named_by(const Column& numbers, std::size_t input_rows) {
  const std::span named(numbers.values.as<std::uint32_t>(), numbers.rows);
  const bool each_once =
      named.size() == input_rows && std::ranges::adjacent_find(named) == named.end();
  if (each_once) return std::nullopt;
  return RowList(named.begin(), named.end());
}

}  // namespace

sql::Database& Calculator::database() {
  if (!database_) database_.emplace(1, memory_, "");
  return *database_;
}

bool looks_across_rows(sql::Tokens tokens) {
  static constexpr std::array<std::string_view, 2> kKeywords = {"over", "select"};
  const auto opens_subquery = [](const sql::Token& first, const sql::Token& second) {
    return first.is("(") && second.is("from");
  };
  return sql::mentions(tokens, kKeywords) ||
         std::ranges::adjacent_find(tokens, opens_subquery) != tokens.end();
}

RowFunction::RowFunction(Calculator& calculator, RowShape shape, const Query& query)
    : database_(calculator.database()),
      shape_(std::move(shape)),
      used_(shape_.schema.size()),
      numbered_(!query.one_to_one),
      where_(query.options) {
  std::vector<std::string> select = query.select;
  std::vector<std::string> texts = select;
  if (!query.where.empty()) texts.push_back(query.where);
  for (const std::string& text : texts) {
    sql::mark_used(sql::tokenize(text, where_), shape_.schema, used_);
  }
  Schema table = shape_.typed_schema(used_);
  for (const std::string& text : texts)
    sql::refuse_opaque_operands(sql::tokenize(text, where_), table, where_);
  searched_.resize(table.size());
  for (const std::size_t column : positions_of(used_)) {
    searched_[column] = table[column].type.kind == Kind::line &&
                        std::ranges::all_of(texts, [&](const std::string& text) {
                          return only_searches(sql::tokenize(text, where_), table[column].name);
                        });
    if (!searched_[column]) disguises_.add({table[column]});
  }
  table.insert(table.begin(), {std::string(kRowNumber), {.kind = Kind::uint32}});
  if (numbered_) select.insert(select.begin(), sql::quote_name(kRowNumber));
  sql_ = fmt::format("SELECT {} FROM {} AS input", fmt::join(select, ", "),
                     database_.add({.schema = std::move(table), .scan = scan_current_table}));
  if (!query.where.empty()) sql_ += fmt::format(" WHERE ({})", query.where);

  idle_.push_back(borrow());
  schema_ = idle_[0]->schema();
  if (numbered_) schema_.erase(schema_.begin());
  if (schema_.size() != query.select.size()) {
    throw Error(Code::usage, where_, "an expression must give one column");
  }
}

std::unique_ptr<sql::Statement> RowFunction::borrow() const {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return std::make_unique<sql::Statement>(database_, sql_, where_, disguises_);
  std::unique_ptr<sql::Statement> statement = std::move(idle_.back());
  idle_.pop_back();
  return statement;
}

RowFunction::Result RowFunction::apply(const std::vector<Column>& columns, std::size_t rows) const {
  Batch table{.columns = std::vector<Column>(columns.size() + 1),
              .places = std::vector<Place>(rows)};
  table.columns[0] = row_numbers(rows);
  for (const std::size_t i : positions_of(used_)) {
    table.columns[i + 1] = shape_.typed(i, columns[i]);
    sql::refuse_zero_dates(columns[i], shape_.schema[i].name);
    if (searched_[i]) table.columns[i + 1].type.kind = Kind::string;
  }

  std::unique_ptr<sql::Statement> statement = borrow();
  current_table = &table;
  statement->execute();
  Result result{.columns = statement->fetch(std::numeric_limits<std::size_t>::max()).columns};
  current_table = nullptr;
  if (numbered_) {
    result.rows = rows_named_by(result.columns[0], rows);
    result.columns.erase(result.columns.begin());
  } else if (result.columns[0].rows != rows) {
    throw Error(Code::usage, where_, "an expression must give one value for each row");
  }
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(statement));
  return result;
}

}  // namespace dray
