#include "engine/steps/clauses.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "dray/job_options.h"
#include "engine/sql/tokens.h"
#include "engine/steps/row_function.h"

namespace dray {
namespace {

using sql::Token;
using sql::Tokens;
using Value = RowClauses::Value;

// Parses one job's clauses. A method that returns false has met a form that it leaves to DuckDB.
class ClauseReader {
 public:
  explicit ClauseReader(const Schema& input) : input_(input) {}

  bool read_select(Tokens tokens) {
    if (tokens[0].is("distinct") || tokens[0].is("all")) return false;
    return std::ranges::all_of(sql::items_of(tokens), [&](Tokens item) {
      if (item.empty()) return false;
      if (item[0].is("*")) return read_star(item.subspan(1));
      if (sql::uses_all_columns(item)) return false;
      clauses_.select.push_back(read_value(item));
      return true;
    });
  }

  void select_all() {
    for (std::size_t i = 0; i < input_.size(); ++i)
      clauses_.select.push_back({i, 0, input_[i].name});
  }

  bool read_order_by(Tokens tokens) {
    return std::ranges::all_of(sql::items_of(tokens), [&](Tokens item) { return read_key(item); });
  }

  bool read_where(Tokens tokens) {
    clauses_.where = sql::text_of(tokens);
    return !sql::uses_all_columns(tokens);
  }

  // An expression may use an alias that the select list gave to a plain column.
  RowClauses finish() {
    std::vector<std::string> aliases;
    for (const Value& value : clauses_.select) {
      if (value.column && !find_field(input_, value.name) && is_mentioned(value.name)) {
        aliases.push_back(fmt::format("{} AS {}", sql::quote_name(input_[*value.column].name),
                                      sql::quote_name(value.name)));
      }
    }
    clauses_.expressions.insert(clauses_.expressions.begin(), aliases.begin(), aliases.end());
    for (Value& value : clauses_.select) value.expression += aliases.size();
    for (RowClauses::Key& key : clauses_.order_by) key.value.expression += aliases.size();
    return std::move(clauses_);
  }

 private:
  bool is_mentioned(const std::string& name) const {
    const Schema alias = {{name}};
    std::vector<bool> used = {false};
    for (const std::string& text : clauses_.expressions) {
      sql::mark_used(sql::tokenize(text, "select"), alias, used);
    }
    if (!clauses_.where.empty())
      sql::mark_used(sql::tokenize(clauses_.where, "where"), alias, used);
    return used[0];
  }

  std::optional<std::size_t> column_named(const Token& token) const {
    static constexpr std::array<std::string_view, 3> kConstants = {"null", "true", "false"};
    if (!token.is_name() || sql::mentions({&token, 1}, kConstants)) return std::nullopt;
    return find_field(input_, token.name());
  }

  // `name`, `name AS alias`, `name alias`, `alias: name`, each with or without `input.`, or else
  // an expression.
  Value read_value(Tokens item) {
    static constexpr std::array<std::string_view, 2> kPostfix = {"isnull", "notnull"};
    Tokens body = item;
    std::string alias;
    const auto take_alias = [&](const Token& name, Tokens rest) {
      alias = name.name();
      body = rest;
    };
    if (item.size() > 2 && item[item.size() - 2].is("as") && item.back().is_name()) {
      take_alias(item.back(), item.first(item.size() - 2));
    } else if (item.size() > 2 && item[0].is_name() && item[1].is(":") && !item[2].is(":")) {
      take_alias(item[0], item.subspan(2));
    } else if (item.size() == 2 && column_named(item[0]) && item[1].is_name() &&
               !item[0].is("not") && !item[1].is("as") && !sql::mentions(item, kPostfix)) {
      take_alias(item[1], item.first(1));
    }
    if (body.size() == 3 && body[0].is("input") && body[1].is(".")) body = body.last(1);
    if (const auto column = body.size() == 1 ? column_named(body[0]) : std::nullopt) {
      return {column, 0, alias.empty() ? input_[*column].name : alias};
    }
    clauses_.expressions.push_back(sql::text_of(item));
    return {std::nullopt, clauses_.expressions.size() - 1, alias};
  }

  // What follows `*`: EXCLUDE, REPLACE and RENAME, each with one item or a list in brackets.
  bool read_star(Tokens rest) {
    std::vector<std::optional<Value>> values;
    for (std::size_t i = 0; i < input_.size(); ++i)
      values.emplace_back(Value{i, 0, input_[i].name});
    while (!rest.empty()) {
      const Token& keyword = rest[0];
      Tokens list = rest.subspan(1);
      rest = {};
      if (!list.empty() && list[0].is("(")) {
        const auto end = std::ranges::find(list.subspan(1), list[0].depth, &Token::depth);
        const auto size = static_cast<std::size_t>(end - list.begin());
        rest = list.subspan(size + 1);
        list = list.subspan(1, size - 1);
      }
      const auto change = [&](Tokens item) { return change_star(keyword, item, values); };
      if (list.empty() || !std::ranges::all_of(sql::items_of(list), change)) return false;
    }
    const std::size_t before = clauses_.select.size();
    for (const std::optional<Value>& value : values) {
      if (value) clauses_.select.push_back(*value);
    }
    return clauses_.select.size() > before;
  }

  bool change_star(const Token& keyword, Tokens item, std::vector<std::optional<Value>>& values) {
    if (item.empty() || sql::uses_all_columns(item)) return false;
    const bool aliased = item.size() > 2 && item[item.size() - 2].is("as");
    const auto column = column_named(keyword.is("replace") ? item.back() : item[0]);
    if (!column) return false;
    if (keyword.is("exclude") && item.size() == 1) {
      values[*column] = std::nullopt;
    } else if (aliased && (keyword.is("replace") || (keyword.is("rename") && item.size() == 3))) {
      values[*column] = read_value(item);
    } else {
      return false;
    }
    return true;
  }

  bool read_key(Tokens item) {
    static constexpr std::array<std::string_view, 2> kUnsupported = {"collate", "all"};
    SortColumn order;
    if (item.size() > 2 && item[item.size() - 2].is("nulls")) {
      order.nulls_first = item.back().is("first");
      if (!order.nulls_first && !item.back().is("last")) return false;
      item = item.first(item.size() - 2);
    }
    if (item.size() > 1 && (item.back().is("asc") || item.back().is("desc"))) {
      order.descending = item.back().is("desc");
      item = item.first(item.size() - 1);
    }
    if (item.empty() || sql::uses_all_columns(item) || sql::mentions(item, kUnsupported))
      return false;
    if (item.size() == 1 && !item[0].is_name()) {
      std::size_t position = 0;
      std::from_chars(item[0].text.begin(), item[0].text.end(), position);
      if (position == 0 || position > clauses_.select.size()) return false;
      clauses_.order_by.push_back({clauses_.select[position - 1], order});
      return true;
    }
    // As in SQL, a bare name means the select list's column before the input's.
    const auto selected = std::ranges::find_if(clauses_.select, [&](const Value& value) {
      return item.size() == 1 && same_name(value.name, item[0].name());
    });
    if (selected != clauses_.select.end()) {
      clauses_.order_by.push_back({*selected, order});
      return true;
    }
    if (item.size() == 1 && may_be_bare_alias(item[0])) return false;
    const Value value = item.size() == 1 ? read_value(item) : bracketed(item);
    clauses_.order_by.push_back({value, order});
    return true;
  }

  // Whether an expression may have this alias without AS.
  bool may_be_bare_alias(const Token& name) const {
    return std::ranges::any_of(clauses_.select, [&](const Value& value) {
      if (value.column || !value.name.empty()) return false;
      const auto tokens = sql::tokenize(clauses_.expressions[value.expression], "select");
      return tokens.size() > 1 && same_name(tokens.back().name(), name.name()) &&
             (tokens[tokens.size() - 2].kind != Token::Kind::symbol ||
              tokens[tokens.size() - 2].is(")"));
    });
  }

  // In brackets, a stray word is an error and not an alias.
  Value bracketed(Tokens expression) {
    clauses_.expressions.push_back(fmt::format("({})", sql::text_of(expression)));
    return {std::nullopt, clauses_.expressions.size() - 1};
  }

  const Schema& input_;
  RowClauses clauses_;
};

}  // namespace

std::optional<RowClauses> row_clauses(const Options& options, const Schema& input) {
  if (options.has(kSql) || options.has(kGroupBy)) return std::nullopt;
  ClauseReader reader(input);
  if (!options.has(kSelect)) reader.select_all();
  for (const auto& [option, read] : {std::pair(&kWhere, &ClauseReader::read_where),
                                     std::pair(&kSelect, &ClauseReader::read_select),
                                     std::pair(&kOrderBy, &ClauseReader::read_order_by)}) {
    if (!options.has(*option)) continue;
    const std::string text = options.text(*option);
    const std::vector<Token> tokens = sql::tokenize(text, option->name);
    if (looks_across_rows(tokens) || !(reader.*read)(tokens)) return std::nullopt;
  }
  return reader.finish();
}

std::string clause_names(const Options& options) {
  std::vector<std::string_view> names;
  for (const Option* option : {&kWhere, &kSelect, &kGroupBy, &kOrderBy, &kSql}) {
    if (options.has(*option)) names.push_back(option->name);
  }
  return fmt::format("option{} {}", names.size() == 1 ? "" : "s", fmt::join(names, ", "));
}

}  // namespace dray
