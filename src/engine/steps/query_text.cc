#include "engine/steps/query_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "dray/job_options.h"
#include "engine/sql/database.h"

namespace dray {
namespace {

using Words = std::initializer_list<std::string_view>;

constexpr std::array<std::string_view, 5> kTotals = {"count", "sum", "avg", "min", "max"};

std::string clause(const Options& options, const Option& option) {
  const std::string text = options.text(option);
  return sql::text_of(sql::tokenize(text, option.name));
}

std::string select_from(const Options& options, const std::string& select,
                        const std::string& table) {
  std::string query = fmt::format("SELECT {} FROM {}", select, table);
  if (options.has(kWhere)) query += fmt::format(" WHERE ({})", clause(options, kWhere));
  return query;
}

std::string limit_of(const Options& options) {
  return options.has(kLimit) ? fmt::format(" LIMIT {}", options.count(kLimit)) : "";
}

// Whether the call whose name is at `i` has OVER after it.
bool is_window(sql::Tokens tokens, std::size_t i) {
  const sql::Tokens rest = tokens.subspan(i + 2);
  const auto close = std::ranges::find(rest, tokens[i].depth, &sql::Token::depth);
  return close + 1 < rest.end() && (close + 1)->is("over");
}

std::string query_of(const Options& options) {
  if (options.has(kSql)) return clause(options, kSql);
  const std::string groups = options.has(kGroupBy) ? clause(options, kGroupBy) : "";
  const std::string unless_given = groups.empty() ? "*" : groups;
  std::string query =
      select_from(options, options.has(kSelect) ? clause(options, kSelect) : unless_given, "input");
  if (!groups.empty()) query += " GROUP BY " + groups;
  return query;
}

}  // namespace

QueryText::QueryText(const Options& options)
    : options_(options),
      text_(query_of(options) +
            (options.has(kOrderBy) ? " ORDER BY " + clause(options, kOrderBy) : "")),
      tokens_(sql::tokenize(text_, kSql.name)) {}

std::string QueryText::unordered() const { return query_of(options_); }

std::optional<std::string> QueryText::in_input_order(const std::string& numbered_table) const {
  if (options_.has(kSql) || options_.has(kGroupBy) || tokens_[1].is("distinct"))
    return std::nullopt;
  const std::string number = sql::quote_name(sql::kRowNumber);
  const std::string given = options_.has(kSelect) ? clause(options_, kSelect) : "*";
  const std::vector<sql::Token> tokens = sql::tokenize(given, kSelect.name);
  std::string select;
  for (const sql::Tokens item : sql::items_of(tokens)) {
    const bool star = item.size() == 1 && item[0].is("*");
    const auto outermost = [&](const sql::Token& token) {
      return token.depth == 0 && token.is("*");
    };
    if (item.empty() || (!star && (outermost(item[0]) || outermost(item.back()))))
      return std::nullopt;
    select += star ? fmt::format("* EXCLUDE ({}), ", number) : sql::text_of(item) + ", ";
  }
  if (sql::mentions(tokens_, Words{"columns", "#"})) return std::nullopt;
  const std::string keys = options_.has(kOrderBy) ? clause(options_, kOrderBy) + ", " : "";
  return fmt::format("{} ORDER BY {}{}{}",
                     select_from(options_, select, numbered_table + " AS input"), keys, number,
                     limit_of(options_));
}

// Groups have no input order, so the result's own columns break ties, and choose the first rows.
std::string QueryText::ordering(std::size_t columns) const {
  const bool limited = options_.has(kLimit);
  std::string clauses;
  if (options_.has(kOrderBy) || (limited && sql::mentions(tokens_, Words{"group", "distinct"}))) {
    clauses = options_.has(kOrderBy) ? clause(options_, kOrderBy) : "1";
    const bool by_all = sql::tokenize(clauses, kOrderBy.name)[0].is("all");
    for (std::size_t i = 1; i <= columns && !by_all; ++i) clauses += fmt::format(", {}", i);
    clauses.insert(0, " ORDER BY ");
  }
  return clauses + limit_of(options_);
}

std::vector<bool> QueryText::used_columns(const Schema& input) const {
  std::vector<bool> used(input.size(), !options_.has(kSelect) && !options_.has(kGroupBy));
  for (const Option* option : {&kWhere, &kSelect, &kGroupBy, &kOrderBy}) {
    const std::string text = options_.text(*option);
    if (options_.has(*option)) sql::mark_used(sql::tokenize(text, option->name), input, used);
  }
  return used;
}

bool QueryText::aggregates() const {
  for (std::size_t i = 0; i + 1 < tokens_.size(); ++i) {
    const bool is_total = sql::mentions({&tokens_[i], 1}, kTotals) && tokens_[i + 1].is("(");
    if (tokens_[i].depth == 0 && (tokens_[i].is("group") || (is_total && !is_window(tokens_, i))))
      return true;
  }
  return false;
}

bool QueryText::only_totals() const {
  for (std::size_t i = 0; i + 1 < tokens_.size(); ++i) {
    const bool is_call = tokens_[i].is_name() && tokens_[i + 1].is("(");
    if (is_call && !tokens_[i].is("where") && !sql::mentions({&tokens_[i], 1}, kTotals))
      return false;
  }
  return options_.has(kGroupBy) && !sql::mentions(tokens_, Words{"distinct"});
}

bool QueryText::depends_on_order() const {
  const Words functions = {"first",
                           "last",
                           "any_value",
                           "arbitrary",
                           "list",
                           "array_agg",
                           "string_agg",
                           "group_concat",
                           "listagg",
                           "mode",
                           "arg_min",
                           "arg_max",
                           "argmin",
                           "argmax",
                           "min_by",
                           "max_by",
                           "json_group_array",
                           "json_group_object"};
  for (std::size_t i = 0; i + 1 < tokens_.size(); ++i) {
    if (tokens_[i + 1].is("(") && sql::mentions({&tokens_[i], 1}, functions)) return true;
    if (tokens_[i].is("distinct") && tokens_[i + 1].is("on")) return true;
  }
  return sql::mentions(tokens_, Words{"over", "limit", "offset", "fetch", "asof", "positional"});
}

}  // namespace dray
