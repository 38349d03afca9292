#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "core/text.h"
#include "dray/error.h"
#include "dray/settings.h"
#include "dray/type.h"

namespace dray {
namespace {

// The names of each kind, in the order of Kind. dray prints the first.
constexpr auto kNames = std::to_array<std::string_view>({
    "BOOLEAN,BOOL",
    "TINYINT",
    "SMALLINT",
    "INT,INTEGER,MEDIUMINT",
    "BIGINT,LONG",
    "TINYINT UNSIGNED,UTINYINT",
    "SMALLINT UNSIGNED,USMALLINT",
    "INT UNSIGNED,UINTEGER",
    "BIGINT UNSIGNED,UBIGINT",
    "FLOAT,REAL",
    "DOUBLE",
    "DECIMAL,NUMERIC",
    "DATE",
    "TIME",
    "DURATION",
    "TIMESTAMP,DATETIME,TIMESTAMPTZ",
    "VARCHAR,TEXT,STRING,CHAR,TINYTEXT,MEDIUMTEXT,LONGTEXT",
    "TEXT",
    "LINE",
    "JSON",
    "BLOB,BINARY,VARBINARY,BYTES,TINYBLOB,MEDIUMBLOB,LONGBLOB",
    "ARRAY",
    "MAP",
    "STRUCT",
});
static_assert(kNames.size() == static_cast<std::size_t>(Kind::record) + 1);

constexpr std::string_view kSpace = " \t\r\n";
constexpr std::string_view kEndsName = " \t\r\n,()[]";
constexpr std::string_view kEndsWord = " \t\r\n,()[]<>:";

bool has_seconds(Kind kind) { return kind >= Kind::time && kind <= Kind::timestamp; }

std::string member_name(const std::string& name) {
  if (!name.empty() && name.find_first_of(" \t\r\n,()[]\"`") == std::string::npos) return name;
  std::string out = "\"";
  for (const char letter : name) out.append(letter == '"' ? 2 : 1, letter);
  return out + '"';
}

class ColumnsParser {
 public:
  explicit ColumnsParser(std::string_view text) : text_(text) {}

  Schema columns() {
    Schema schema = fields(0);
    if (!at_end()) fail("expected a comma at " + dray::quoted(text_));
    return schema;
  }

 private:
  [[noreturn]] static void fail(std::string problem, std::string hint = {}) {
    if (hint.empty()) hint = "write it like: id bigint, \"unit price\" decimal(10,2), note";
    throw Error(Code::usage, "columns", std::move(problem), std::move(hint));
  }

  bool at_end() {
    text_.remove_prefix(std::min(text_.find_first_not_of(kSpace), text_.size()));
    return text_.empty();
  }

  bool take(char letter) {
    if (at_end() || text_[0] != letter) return false;
    text_.remove_prefix(1);
    return true;
  }

  void expect(char letter) {
    if (take(letter)) return;
    fail(fmt::format("expected '{}' at {}", letter, at_end() ? "the end" : dray::quoted(text_)));
  }

  std::string_view word(std::string_view ends = kEndsWord) {
    at_end();
    const std::string_view found = text_.substr(0, text_.find_first_of(ends));
    text_.remove_prefix(found.size());
    return found;
  }

  bool take_words(std::initializer_list<std::string_view> words) {
    const std::string_view before = text_;
    if (std::ranges::all_of(words, [&](auto next) { return same_name(word(), next); })) return true;
    text_ = before;
    return false;
  }

  std::string name(std::string_view ends) {
    for (const char quote : {'"', '`'}) {
      if (take(quote)) return quoted_name(quote);
    }
    const std::string_view found = word(ends);
    if (found.empty()) fail("a name is missing");
    return std::string(found);
  }

  std::string quoted_name(char quote) {
    std::string name;
    while (true) {
      const std::size_t end = text_.find(quote);
      if (end == std::string_view::npos) fail("a quote is not closed");
      name += text_.substr(0, end);
      text_.remove_prefix(end + 1);
      if (!text_.starts_with(quote)) return name;
      name += quote;
      text_.remove_prefix(1);
    }
  }

  // Hive puts a colon after a member's name.
  Schema fields(std::size_t depth, bool in_angles = false) {
    Schema schema;
    std::set<std::string> seen;
    do {
      Field field{.name = name(in_angles ? kEndsWord : kEndsName), .type = {.kind = Kind::untyped}};
      if (in_angles) take(':');
      if (!seen.insert(lower(field.name)).second) {
        fail(dray::quoted(field.name) + " is listed twice", "give each column its own name");
      }
      if (depth > 0 || (!at_end() && text_[0] != ',')) field.type = type(depth);
      schema.push_back(std::move(field));
    } while (take(','));
    return schema;
  }

  int number(int least, int most, std::string_view what) {
    const std::string_view digits = word();
    int value = -1;
    const auto read = std::from_chars(digits.begin(), digits.end(), value);
    if (read.ptr != digits.end() || value < least || value > most) {
      fail(fmt::format("{} is from {} to {}, not {}", what, least, most, dray::quoted(digits)));
    }
    return value;
  }

  static Kind kind_named(std::string_view name) {
    std::vector<std::string> known;
    for (std::size_t kind = 0; kind < kNames.size(); ++kind) {
      for (const std::string& candidate : split_list(kNames.at(kind), ',')) {
        if (same_name(candidate, name)) return static_cast<Kind>(kind);
        known.push_back(lower(candidate));
      }
    }
    const std::string nearest = suggest(name, known);
    fail(dray::quoted(name) + " is not a type",
         nearest.ends_with('?')
             ? nearest
             : "quote a name that has spaces, as in '\"unit price\" double'; the usual types are "
               "boolean, int, bigint, double, decimal(10,2), date, timestamp, varchar and json");
  }

  // Reads what stands in parentheses, or Hive's angle brackets, after the type's name.
  void arguments(Type& out, std::size_t depth, char closing) {
    if (out.kind == Kind::decimal) {
      out.precision = number(1, 76, "a decimal's precision");
      if (take(',')) out.scale = number(0, out.precision, "this decimal's scale");
    } else if (has_seconds(out.kind)) {
      out.scale = number(0, 9, "the number of digits after the seconds");
    } else if (out.kind == Kind::record) {
      out.children = fields(depth + 1, closing == '>');
    } else if (out.kind == Kind::list) {
      out.children = {{"item", type(depth + 1)}};
    } else if (out.kind == Kind::map) {
      Type entry{.kind = Kind::record, .children = {{"key", type(depth + 1), false}}};
      expect(',');
      entry.children.push_back({"value", type(depth + 1)});
      out.children = {{"entries", std::move(entry), false}};
    } else {
      number(0, 1 << 30, "a length");
    }
    expect(closing);
  }

  Type type(std::size_t depth) {
    const std::string name(word());
    if (name.empty()) fail("expected a type at " + dray::quoted(text_));
    Type out{.kind = kind_named(name), .instant = same_name(name, "timestamptz")};
    if (has_seconds(out.kind)) out.scale = 6;
    if (out.kind == Kind::float64) take_words({"precision"});
    check_depth(depth);
    if (take('(')) {
      arguments(out, depth, ')');
    } else if (out.is_nested() && take('<')) {
      arguments(out, depth, '>');
    } else if (out.kind == Kind::decimal || out.is_nested()) {
      fail(dray::quoted(name) + " needs parentheses",
           "write decimal(10,2), map(varchar, int) or struct(a int, b date)");
    }
    if (out.kind == Kind::timestamp && take_words({"with", "time", "zone"})) out.instant = true;
    if (out.is_integer() && !out.is_unsigned() && take_words({"unsigned"})) {
      out.kind = kind_named(name_of(out) + " UNSIGNED");
    }
    while (take('[')) {
      expect(']');
      check_depth(++depth);
      Type list{.kind = Kind::list};
      list.children.push_back({"item", std::move(out)});
      out = std::move(list);
    }
    return out;
  }

  static void check_depth(std::size_t depth) {
    if (depth > kMaxNesting) fail(fmt::format("a type is nested more than {} deep", kMaxNesting));
  }

  std::string_view text_;
};

}  // namespace

std::string name_of(const Type& type) {
  const std::string_view names = kNames.at(static_cast<std::size_t>(type.kind));
  std::string name(names.substr(0, names.find(',')));
  if (has_seconds(type.kind)) {
    return fmt::format("{}{}({})", name, type.instant ? "TZ" : "", type.scale);
  }
  switch (type.kind) {
    case Kind::decimal:
      return fmt::format("{}({},{})", name, type.precision, type.scale);
    case Kind::list:
      return name_of(type.children[0].type) + "[]";
    case Kind::map: {
      const Schema& entry = type.children[0].type.children;
      return fmt::format("{}({}, {})", name, name_of(entry[0].type), name_of(entry[1].type));
    }
    case Kind::record: {
      std::string members;
      for (const Field& member : type.children) {
        if (!members.empty()) members += ", ";
        members += member_name(member.name) + ' ' + name_of(member.type);
      }
      return fmt::format("{}({})", name, members);
    }
    default:
      return name;
  }
}

Schema parse_columns(std::string_view text) {
  return trimmed(text).empty() ? Schema{} : ColumnsParser(text).columns();
}

}  // namespace dray
