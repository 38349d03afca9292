#include "engine/sql/column_use.h"

#include <fmt/format.h>

#include <algorithm>

#include "dray/error.h"
#include "engine/sql/disguise.h"

namespace dray::sql {
namespace {

using Words = std::initializer_list<std::string_view>;

// False outside the tokens, which an index below 0 is too.
bool is_at(Tokens tokens, std::size_t i, Words words) {
  return i < tokens.size() && mentions(tokens.subspan(i, 1), words);
}

// Where the name at `i` begins, with its table's.
std::size_t start_of_name(Tokens tokens, std::size_t i) {
  return is_at(tokens, i - 1, {"."}) ? i - 2 : i;
}

// Whether the query may compare or rename columns without naming them.
bool acts_by_position(Tokens query) {
  bool sorts = false;
  for (std::size_t i = 0; i < query.size(); ++i) {
    sorts = sorts || query[i].is("order");
    const bool ordinal = query[i].kind == Token::Kind::literal || query[i].is("all");
    if (sorts && ordinal && is_at(query, i - 1, {"by", ","})) return true;
    const bool renames = query[i].is_name() && !is_at(query, i, {"where", "using", "on", "over"});
    if (renames && is_at(query, i - 1, {"input", "as", ")"}) && is_at(query, i + 1, {"("}))
      return true;
  }
  return mentions(query, Words{"with", "union", "except", "intersect", "natural", "pivot",
                               "unpivot", "summarize", "describe", "columns", "#"});
}

// Whether the name of a table, or an alias, stands outside FROM without a column after it.
bool uses_whole_rows(Tokens query, const std::string& table) {
  const Words clauses = {"where", "group", "having", "qualify", "order", "limit", "on", "using"};
  const Words in_both = {"from", "as", "left", "right"};
  std::vector<std::string> names = {table};
  std::vector<std::string> operands;
  std::vector<bool> in_from = {false};  // By depth.
  for (std::size_t i = 0; i < query.size(); ++i) {
    const Token& token = query[i];
    in_from.resize(token.depth + 1);
    if (token.is("from") && !is_at(query, i - 1, {"distinct"})) in_from.back() = true;
    if (token.is("join")) in_from.back() = true;
    if (token.is("select") || is_at(query, i, clauses)) in_from.back() = false;
    if (!token.is_name() || is_at(query, i, in_both)) continue;
    if (!is_at(query, i + 1, {"."})) (in_from.back() ? names : operands).push_back(token.name());
  }
  return std::ranges::find_first_of(operands, names, same_name) != operands.end();
}

}  // namespace

std::vector<bool> computed_in(Tokens query, const std::string& table, const Schema& schema) {
  const bool all = uses_whole_rows(query, table);
  std::vector<bool> computed;
  for (const Use use : uses_in(query, schema)) computed.push_back(all || use == Use::computed);
  return computed;
}

std::vector<Use> uses_in(Tokens query, const Schema& input) {
  const bool merges = mentions(query, Words{"group", "distinct"});
  std::vector uses(input.size(), merges ? Use::grouped : Use::passed);
  if (acts_by_position(query)) std::ranges::fill(uses, Use::computed);
  const Words clauses = {"select", "from", "where", "group", "having", "qualify", "order", "limit"};
  bool in_list = false;
  for (std::size_t i = 0; i < query.size(); ++i) {
    const Token& token = query[i];
    if (token.depth == 0 && is_at(query, i, clauses))
      in_list = is_at(query, i, {"select", "group"});
    const auto column = token.is_name() ? find_field(input, token.name()) : std::nullopt;
    if (!column) continue;
    const std::size_t before = start_of_name(query, i) - 1;
    const bool opens_item = is_at(query, before, {"select", "distinct", "by", ","});
    const bool ends_item =
        i + 1 == query.size() || query[i + 1].is(",") || is_at(query, i + 1, clauses);
    if (token.depth > 0 || !in_list || !opens_item || !ends_item) uses[*column] = Use::computed;
  }
  return uses;
}

void refuse_opaque_operands(Tokens tokens, const Schema& input, const std::string& where) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const auto column = tokens[i].is_name() ? find_field(input, tokens[i].name()) : std::nullopt;
    if (!column || !is_opaque(input[*column].type)) continue;
    std::size_t open = i;
    while (open < tokens.size() && tokens[open].depth >= tokens[i].depth) --open;
    const bool in_call = open - 1 < tokens.size() && tokens[open - 1].is_name() &&
                         !is_at(tokens, open - 1,
                                {"count", "min", "max", "using", "exclude", "from", "join", "as",
                                 "in", "on", "where", "and", "or", "over"});
    if (!in_call && !is_at(tokens, start_of_name(tokens, i) - 1, {"|"}) &&
        !is_at(tokens, i + 1, {":", "|", "."})) {
      continue;
    }
    const Field& field = input[*column];
    throw Error(
        Code::usage, where,
        fmt::format("SQL cannot compute with the column {}, a {}", field.name, name_of(field.type)),
        "read it as VARCHAR or DOUBLE with -r columns=...");
  }
}

}  // namespace dray::sql
