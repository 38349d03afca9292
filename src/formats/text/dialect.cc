#include "formats/text/dialect.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "core/text.h"
#include "dray/error.h"
#include "dray/values.h"

namespace dray::text {
namespace {

[[noreturn]] void refuse(const Option& option, std::string_view value, std::string_view problem,
                         std::string hint = {}) {
  throw Error(Code::usage, fmt::format("option {}", option.name),
              fmt::format("{} {}", dray::quoted(value), problem), std::move(hint));
}

std::optional<char> character_of(const Options& options, const Option& option) {
  const std::string text = characters_of(options.text(option));
  if (text.empty() || lower(text) == "none") return std::nullopt;
  if (text.size() > 1 || !is_utf8(text) || std::string_view("\r\n ").find(text) != text.npos) {
    refuse(option, text, "is not one ASCII character other than a space or line end",
           fmt::format("for none, give {}=", option.name));
  }
  return text[0];
}

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

// The length of the space that `has` finds at one end of the text, or 0.
template <class Has>
std::size_t space_length(const Has& has) {
  for (const std::string_view space : {" ", "\t", "\r", "\u00A0", "\u3000"}) {
    if (has(space)) return space.size();
  }
  return 0;
}

}  // namespace

std::string characters_of(const std::string& given) {
  using Name = std::pair<std::string_view, std::string_view>;
  for (const auto& [name, text] : {Name{"tab", "\t"}, Name{"\\t", "\t"}, Name{"space", " "},
                                   Name{"comma", ","}, Name{"semicolon", ";"}, Name{"pipe", "|"},
                                   Name{"\\n", "\n"}, Name{"\\r", "\r"}, Name{"\\\\", "\\"}}) {
    if (lower(given) == name) return std::string(text);
  }
  if (given.size() < 2 || given[0] != '\\') return given;
  const bool hex = given[1] == 'x' || given[1] == 'u';
  const char* const end = given.data() + given.size();
  unsigned code = 0;
  const auto [rest, error] = std::from_chars(given.data() + (hex ? 2 : 1), end, code, hex ? 16 : 8);
  if (error != std::errc() || rest != end || code >= 0x80) return given;
  return {static_cast<char>(code)};
}

Type plain_type(const Type& type) { return type.variant ? Type{.kind = Kind::string} : type; }

bool allows_delimiter(const Dialect& dialect, std::string_view delimiter) {
  const bool in_null = dialect.null && dialect.null->find(delimiter) != std::string::npos;
  return !in_null && std::ranges::none_of(delimiter, [&](char byte) {
    return byte == '\r' || byte == '\n' || byte == dialect.syntax.quote ||
           byte == dialect.syntax.escape;
  });
}

Dialect dialect_of(const Options& options, std::string_view delimiter) {
  Dialect dialect{.syntax = {.delimiter = std::string(delimiter),
                             .quote = character_of(options, kQuote),
                             .escape = character_of(options, kEscape),
                             .padded = options.flag(kTrim)},
                  .null = options.text(kNull),
                  .null_is_explicit = options.has(kNull)};
  Syntax& syntax = dialect.syntax;
  if (syntax.escape == syntax.quote) syntax.escape.reset();
  if (options.has(kDelimiter)) syntax.delimiter = characters_of(options.text(kDelimiter));
  if (syntax.delimiter.empty() || syntax.delimiter.size() > kLongestDelimiter ||
      !is_utf8(syntax.delimiter)) {
    refuse(kDelimiter, syntax.delimiter,
           fmt::format("is not UTF-8 text of 1 to {} bytes", kLongestDelimiter),
           "for whole lines, give format=lines");
  }
  const std::string& null = *dialect.null;
  if (null.find_first_of("\r\n") != null.npos || !is_utf8(null) ||
      (!null.empty() && (null.front() == syntax.quote || null.back() == syntax.escape))) {
    refuse(kNull, null, "cannot stand unquoted in a field");
  }
  if (!allows_delimiter(dialect, syntax.delimiter)) {
    refuse(kDelimiter, syntax.delimiter, "clashes with a line end, or with quote, escape or null");
  }
  if (options.has(kReplaceDelimiters)) {
    const std::string replacement = characters_of(options.text(kReplaceDelimiters));
    if (!is_utf8(replacement) || replacement.find_first_of("\r\n") != std::string::npos ||
        replacement.find(syntax.delimiter) != std::string::npos) {
      refuse(kReplaceDelimiters, replacement, "is not UTF-8 text without delimiter or line end");
    }
    dialect.replacement = replacement;
  }
  return dialect;
}

Spelling spelling_of(const Options& options) {
  const Spelling spelling{.time_zone = options.text(kTimeZone),
                          .date_format = options.text(kDateFormat),
                          .decimal_separator = options.choice(kDecimalSeparator)[0]};
  check_spelling(spelling);
  return spelling;
}

std::string_view without_padding(std::string_view text) {
  while (!text.empty() && may_begin_padding(text.front())) {
    const std::size_t length = space_length([&](auto space) { return text.starts_with(space); });
    if (length == 0) break;
    text.remove_prefix(length);
  }
  while (!text.empty() && static_cast<signed char>(text.back()) <= ' ') {
    const std::size_t length = space_length([&](auto space) { return text.ends_with(space); });
    if (length == 0) break;
    text.remove_suffix(length);
  }
  return text;
}

bool begins_with_mark(std::string_view value) {
  return value.starts_with("\xEF\xBB\xBF") || value.starts_with("\xFF\xFE") ||
         value.starts_with("\xFE\xFF") || value.starts_with(std::string_view("\0\0\xFE\xFF", 4));
}

bool is_numeric(std::string_view text) {
  text.remove_prefix(std::min({text.find_first_not_of("+-."), text.size(), std::size_t{2}}));
  return !text.empty() && is_digit(text.front()) &&
         (is_digit(text.back()) || text.back() == 'Z' || text.back() == '.') &&
         text.find_first_not_of("0123456789+-.,:/ eETZ") == text.npos;
}

}  // namespace dray::text
