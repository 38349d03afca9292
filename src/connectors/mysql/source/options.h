#pragma once

#include "dray/options.h"

namespace dray::mysql::source {

inline constexpr Option kReadConnections{
    .name = "connections",
    .type = OptionType::count,
    .fallback = "5",
    .help =
        "The most connections that dray has open to each server at once, from 1. Sharing a "
        "snapshot takes one of them, and no more read than the job has threads.",
    .tuning = true};
inline constexpr Option kReadColumns{
    .name = "columns",
    .help =
        "The columns to read, by name, each with an optional SQL type to convert it to. "
        "Default: all, the invisible ones too."};
inline constexpr Option kFilter{
    .name = "filter", .help = "A condition in the server's SQL; only rows that meet it are read."};
inline constexpr Option kQuery{
    .name = "query",
    .help = "A SELECT in the server's SQL, read instead of a table. The URL ends in the database."};
inline constexpr Option kSnapshot{
    .name = "snapshot",
    .type = OptionType::choice,
    .fallback = "consistent",
    .help =
        "Whether all rows of a server are read as of one moment. With none, dray takes no lock "
        "and keeps no transaction open.",
    .choices = "consistent|none"};
inline constexpr Option kZeroDates{
    .name = "zero_dates",
    .type = OptionType::choice,
    .fallback = "keep",
    .help =
        "What becomes of a date whose month or day is 0. Only text and MySQL can keep one; other "
        "targets reject its row.",
    .choices = "keep|null"};

}  // namespace dray::mysql::source
