#pragma once

#include "dray/options.h"

namespace dray::files {

inline constexpr Option kReadFormat{
    .name = "format",
    .help = "The files' format. Default: what the extension or the first bytes show, else csv."};
inline constexpr Option kReadCompression{
    .name = "compression",
    .type = OptionType::choice,
    .help = "How whole files are compressed. Default: what the first bytes or the extension show.",
    .choices = "none|gzip|bzip2|zstd|snappy|lz4|deflate"};

inline constexpr Option kWriteFormat{
    .name = "format",
    .help = "The format to write. Default: what the extension names, else the source's, else csv."};
inline constexpr Option kWriteCompression{
    .name = "compression",
    .type = OptionType::choice,
    .help =
        "Compresses whole files (snappy, lz4 and deflate as Hadoop does), or chooses the codec "
        "inside a format that has its own. Default: what the extension names, else the format's "
        "own default, else none.",
    .choices = "none|gzip|bzip2|zstd|snappy|lz4|deflate"};
inline constexpr Option kRoute{
    .name = "route",
    .help = "A SQL expression that gives each row's file name inside the target folder."};
inline constexpr Option kRouteFiles{
    .name = "route_files",
    .type = OptionType::list,
    .help = "File names to create even when route sends them no row."};

inline OptionList read_options() { return {&kReadFormat, &kReadCompression}; }
inline OptionList write_options() {
  return {&kWriteFormat, &kWriteCompression, &kRoute, &kRouteFiles};
}

}  // namespace dray::files
