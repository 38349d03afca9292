#include "engine/steps/query_text.h"

#include <fmt/format.h>

#include <array>

#include "dray/job_options.h"

namespace dray {
namespace {

using Words = std::initializer_list<std::string_view>;

constexpr std::array<std::string_view, 5> kTotals = {"count", "sum", "avg", "min", "max"};

std::string clause(const Options& options, const Option& option) {
  const std::string text = options.text(option);
  return sql::text_of(sql::tokenize(text, option.name));
}

std::string query_of(const Options& options) {
  if (options.has(kSql)) return clause(options, kSql);
  const std::string groups = options.has(kGroupBy) ? clause(options, kGroupBy) : "";
  const std::string unless_given = groups.empty() ? "*" : groups;
  std::string query = fmt::format("SELECT {} FROM input",
                                  options.has(kSelect) ? clause(options, kSelect) : unless_given);
  if (options.has(kWhere)) query += fmt::format(" WHERE ({})", clause(options, kWhere));
  if (!groups.empty()) query += " GROUP BY " + groups;
  return query;
}

}  // namespace

QueryText::QueryText(const Options& options)
    : options_(options), text_(query_of(options)), tokens_(sql::tokenize(text_, kSql.name)) {}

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
  return limited ? fmt::format("{} LIMIT {}", clauses, options_.count(kLimit)) : clauses;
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
  return sql::mentions(tokens_, Words{"group"}) || sql::mentions(tokens_, kTotals);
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
