#pragma once

#include <string_view>

#include "dray/format.h"
#include "formats/text/dialect.h"

// Text as Hive's LazySimpleSerDe has it: no quotes, and a separator for each level of nesting.
namespace dray::text::hive {

inline constexpr Option kDelimiter{
    .name = "delimiter",
    .help =
        "What separates fields (FIELDS TERMINATED BY): a character, tab, or a code like \\001. "
        "Default: byte 1."};
inline constexpr Option kCollectionDelimiter{
    .name = "collection_delimiter",
    .help =
        "What separates the items of a list, map or struct (COLLECTION ITEMS TERMINATED BY). "
        "Default: byte 2."};
inline constexpr Option kMapKeyDelimiter{
    .name = "map_key_delimiter",
    .help =
        "What separates a map's key from its value, or the items one level further in (MAP KEYS "
        "TERMINATED BY). Default: byte 3."};
inline constexpr Option kEscape{
    .name = "escape",
    .help =
        "A character, usually a backslash, that makes the next one ordinary text; before n and r "
        "it gives a line end (ESCAPED BY). Default: none."};
inline constexpr Option kNull{
    .name = "null", .fallback = "\\N", .help = "The text that stands for NULL (NULL DEFINED AS)."};
inline constexpr Option kHeader{
    .name = "header",
    .type = OptionType::flag,
    .help =
        "Whether the first line names the columns. Default: false, except in reading a line of "
        "only the names that `columns` or the target table has."};

// Throws Code::usage.
Dialect dialect_of(const Options& options);

// Throws Code::usage if the dialect's separators cannot hold a column's nesting.
void check_nesting(const Dialect& dialect, const Schema& schema);

// Whether the first lines are evidently in the default dialect.
bool resembles(const Input& input, const Options& options);

}  // namespace dray::text::hive
