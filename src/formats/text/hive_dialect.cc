#include "formats/text/hive_dialect.h"

#include <fmt/format.h>

#include <algorithm>

#include "dray/error.h"

namespace dray::text::hive {
namespace {

// Below the fields' own. Hive takes those past byte 8 only if it is told to.
constexpr std::string_view kSeparators =
    "\x02\x03\x04\x05\x06\x07\x08\x0B\x0E\x0F\x10\x11\x12\x13\x14\x15\x16\x17\x18\x19\x1A\x1C\x1D";

char separator_of(const Options& options, const Option& option, char fallback) {
  if (!options.has(option)) return fallback;
  const std::string text = characters_of(options.text(option));
  if (text.size() != 1 || text[0] < 0 || text[0] == '\r' || text[0] == '\n') {
    throw Error(Code::usage, fmt::format("option {}", option.name),
                dray::quoted(text) + " is not one ASCII character other than a line end");
  }
  return text[0];
}

// A map takes two levels, as its entries are records.
std::size_t levels_of(const Type& type) {
  std::size_t levels = 0;
  for (const Field& child : type.children) levels = std::max(levels, 1 + levels_of(child.type));
  return levels;
}

}  // namespace

Dialect dialect_of(const Options& options) {
  Options complete = options;
  complete.set(std::string(kQuote.name), "");
  complete.set(std::string(kNull.name), options.text(kNull));
  Dialect dialect = text::dialect_of(complete, "\x01");
  dialect.null_is_explicit = options.has(kNull);
  dialect.nested_separators = kSeparators;
  dialect.nested_separators[0] = separator_of(options, kCollectionDelimiter, kSeparators[0]);
  dialect.nested_separators[1] = separator_of(options, kMapKeyDelimiter, kSeparators[1]);
  const Syntax& syntax = dialect.syntax;
  const std::string symbols = syntax.delimiter[0] + dialect.nested_separators;
  if (syntax.escape && (symbols + *syntax.escape).find_first_of("nr") != std::string::npos) {
    throw Error(Code::usage, "option escape",
                "with an escape, n and r stand for line ends, and cannot delimit or escape");
  }
  return dialect;
}

void check_nesting(const Dialect& dialect, const Schema& schema) {
  for (const Field& field : schema) {
    const std::size_t levels = levels_of(field.type);
    const std::string where = "column " + field.name;
    if (levels > dialect.nested_separators.size()) {
      throw Error(Code::usage, where,
                  fmt::format("it needs {} levels of separators, and Hive's text has {}", levels,
                              dialect.nested_separators.size()),
                  "use parquet or orc");
    }
    std::string taken = dialect.syntax.delimiter + dialect.null.value_or("");
    if (dialect.syntax.escape) taken += *dialect.syntax.escape;
    for (const char separator : dialect.nested_separators.substr(0, levels)) {
      if (taken.find(separator) != std::string::npos) {
        throw Error(Code::usage, where,
                    fmt::format("its separator {} clashes with another, or with escape or null",
                                dray::quoted({&separator, 1})),
                    "set collection_delimiter and map_key_delimiter");
      }
      taken += separator;
    }
  }
}

bool resembles(const Input& input, const Options& options) {
  constexpr std::size_t kSampleBytes = std::size_t{32} << 10;
  for (const Option* other : {&kDelimiter, &kQuote, &kTrim, &kDecimalSeparator}) {
    if (options.has(*other)) return false;
  }
  const Buffer head = input.head(kSampleBytes);
  const auto is_binary = [](char byte) { return byte == '\0' || (byte > '\r' && byte < ' '); };
  std::string_view rest = head.view();
  if (std::ranges::any_of(rest.substr(0, rest.find('\n')), is_binary)) return false;
  std::ptrdiff_t majority = 0;
  while (!rest.empty()) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (line.size() > 1 || line == "\x01") majority += line.find('\x01') == line.npos ? -1 : 1;
  }
  return majority > 0;
}

}  // namespace dray::text::hive
