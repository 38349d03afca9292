#pragma once

#include "dray/job.h"

namespace dray {

inline constexpr Option kWhere{.name = "where",
                               .help = "Keep the rows that meet this SQL condition."};
inline constexpr Option kSelect{
    .name = "select", .help = "The columns and SQL expressions to write. Default: every column."};
inline constexpr Option kGroupBy{
    .name = "group_by", .help = "Group the rows by these expressions; `select` aggregates them."};
inline constexpr Option kOrderBy{
    .name = "order_by", .help = "Sort the rows by these expressions. Ties stay in input order."};
inline constexpr Option kLimit{
    .name = "limit", .type = OptionType::count, .help = "Write at most this many rows."};
inline constexpr Option kSql{
    .name = "sql",
    .help = "Instead of the clauses above, any query over `input` and the sources of `with`."};
inline constexpr Option kRejects{
    .name = "rejects",
    .type = OptionType::path,
    .help =
        "Write rejected rows to this JSON Lines file, and go on. Without it, one fails the job.",
    .tuning = true};
inline constexpr Option kMaxRejects{
    .name = "max_rejects",
    .help =
        "How many rejected rows to tolerate: a count, or a percentage such as 5%. Default with "
        "`rejects`: ten rows or 1%, whichever is more.",
    .tuning = true};
inline constexpr Option kRunId{
    .name = "run_id",
    .help = "Names this run. Repeating a finished job under the same name does nothing.",
    .tuning = true};
inline constexpr Option kLockTimeout{
    .name = "lock_timeout",
    .type = OptionType::duration,
    .fallback = "60s",
    .help = "How long to wait for another run, a table lock, or a server that has gone away.",
    .tuning = true};
inline constexpr Option kRetries{
    .name = "retries",
    .type = OptionType::count,
    .fallback = "5",
    .help =
        "How often the job starts again after a lost connection, a deadlock or a lock time-out.",
    .tuning = true};
inline constexpr Option kThreads{.name = "threads",
                                 .type = OptionType::count,
                                 .help =
                                     "How many threads each stage of the job may use. Default: the "
                                     "processors that the process may use.",
                                 .tuning = true};
inline constexpr Option kMemory{
    .name = "memory",
    .type = OptionType::size,
    .help =
        "The most memory to use; sorts and groups spill to disk. Default: a quarter of what "
        "the process may use.",
    .tuning = true};
inline constexpr Option kTempDir{.name = "temp_dir",
                                 .type = OptionType::path,
                                 .help = "Where to spill. Default: $TMPDIR, else /tmp.",
                                 .tuning = true};
inline constexpr Option kSplitSize{
    .name = "split_size",
    .type = OptionType::size,
    .help = "How much input a thread reads at a time. Default: 1MiB, or less in little memory.",
    .tuning = true};
// Its value holds a line for each pair.
inline constexpr Option kDefine{
    .name = "define",
    .help = "Overrides a property of Hadoop's site files. In a job file, a map of them.",
    .tuning = true};

inline constexpr Option kClauses[] = {kWhere, kSelect, kGroupBy, kOrderBy, kLimit};

// The options that an endpoint may have, whatever its format.
OptionList read_options_of(const Endpoint& source);
OptionList write_options_of(const Endpoint& target);

// Refuses unknown, ill-typed and conflicting options before anything is opened.
void check_options(const Job& job);
void check_target(const Endpoint& target);

}  // namespace dray
