#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dray/options.h"
#include "dray/type.h"
#include "formats/text/scan.h"

namespace dray::text {

inline constexpr Option kDelimiter{
    .name = "delimiter",
    .help =
        "What separates fields: one or more characters, tab, \\t, or a code like \\x01. Default: a "
        "tab for tsv; for csv, a comma in writing, and in reading whichever of comma, tab, "
        "semicolon and pipe fits the first lines."};
inline constexpr Option kQuote{
    .name = "quote",
    .fallback = "\"",
    .help = "The character around a field that holds a delimiter or line end. Empty: none."};
inline constexpr Option kEscape{
    .name = "escape",
    .help =
        "A character, usually a backslash, that makes the next quote, delimiter or line end "
        "ordinary text. Default: none, and a quote inside quotes is doubled."};
inline constexpr Option kHeader{
    .name = "header",
    .type = OptionType::flag,
    .help =
        "Whether the first line names the columns. Default: found from the first lines in reading; "
        "in writing, true for a single file or stdout, and false for the files of a folder."};
inline constexpr Option kNull{
    .name = "null",
    .help = "The unquoted text that stands for NULL, such as NA or \\N. Default: an empty field."};
inline constexpr Option kTimeZone{
    .name = "time_zone",
    .help =
        "The time zone of timestamps in the text, such as Asia/Shanghai or +08:00. Default: UTC."};
inline constexpr Option kColumns{
    .name = "columns",
    .help =
        "Names the fields by position, each with an optional SQL type: id bigint, name, price "
        "decimal(10,2)."};
inline constexpr Option kSkip{
    .name = "skip",
    .type = OptionType::count,
    .help =
        "How many lines to leave out at the top of each file. Default: a title or comments above a "
        "header, and nothing else."};
inline constexpr Option kTrim{
    .name = "trim",
    .type = OptionType::flag,
    .help =
        "Remove the spaces around each field, and leave out rows of only delimiters and empty "
        "fields past the last column. Default: false, unless the header and the rows have a space "
        "after each delimiter."};
inline constexpr Option kDateFormat{
    .name = "date_format",
    .help = "How dates and timestamps are written, as for strptime: %d/%m/%Y. Default: ISO 8601."};
inline constexpr Option kDecimalSeparator{.name = "decimal_separator",
                                          .type = OptionType::choice,
                                          .fallback = ".",
                                          .help = "What stands before a number's fraction.",
                                          .choices = ".|,"};
inline constexpr Option kReplaceDelimiters{
    .name = "replace_delimiters",
    .help =
        "Text to write in place of each delimiter, CR and LF inside a string; empty drops them. "
        "Default: values are not changed."};
inline constexpr Option kLineEnd{.name = "line_end",
                                 .type = OptionType::choice,
                                 .fallback = "lf",
                                 .help = "What ends each line.",
                                 .choices = "lf|crlf"};

inline constexpr std::size_t kLongestDelimiter = 16;
// Those that a reader tries, the likeliest first.
inline constexpr std::string_view kUsualDelimiters = "\t,;|";

// How a format spells fields and records, for both its reader and its writer.
struct Dialect {
  Syntax syntax;
  std::optional<std::string> null;         // Unset where there are no NULLs.
  bool null_is_explicit = false;           // So a value that equals it is written as it is.
  std::optional<std::string> replacement;  // See kReplaceDelimiters.
  std::string nested_separators;           // In Hive's text only: one for each level.

  bool is_delimited() const { return !syntax.delimiter.empty(); }
  bool is_hive() const { return !nested_separators.empty(); }
};

// `delimiter` is the format's own. These throw Code::usage.
Dialect dialect_of(const Options& options, std::string_view delimiter);
Spelling spelling_of(const Options& options);

// Reads the names and codes of characters that are awkward to type.
std::string characters_of(const std::string& given);

// The type in which text holds a column.
Type plain_type(const Type& type);

// Whether the dialect's other characters leave room for this delimiter.
bool allows_delimiter(const Dialect& dialect, std::string_view delimiter);

// With no quoting, an escape before one of these letters stands for a control character.
inline constexpr std::string_view kEscapeLetters = "nrtbfvZ0";
inline constexpr std::string_view kEscapedControls{"\n\r\t\b\f\v\x1A\0", kEscapeLetters.size()};

// Without ASCII, no-break and ideographic spaces at either end.
std::string_view without_padding(std::string_view text);
// Whether a text that begins with this byte may begin with such a space.
inline bool may_begin_padding(char byte) {
  return static_cast<unsigned char>(byte) <= ' ' || byte == '\xC2' || byte == '\xE3';
}

// Whether a file that began with this would seem to have a byte-order mark.
bool begins_with_mark(std::string_view value);

// Whether the text has the shape of a number, a date or a time, however it is spelled.
bool is_numeric(std::string_view text);

}  // namespace dray::text
