#pragma once

#include <memory>

#include "dray/format.h"

namespace dray::sequencefile {

inline constexpr Option kCompressionType{
    .name = "compression_type",
    .type = OptionType::choice,
    .fallback = "block",
    .help = "What compression applies to: blocks of many records, or each value on its own.",
    .choices = "block|record"};
inline constexpr Option kKeyClass{
    .name = "key_class",
    .help =
        "The keys' Java class: a standard one, such as Text or VLongWritable, or the full name of "
        "another, whose serialized bytes the column holds. Default: by the column's type."};
inline constexpr Option kValueClass{.name = "value_class",
                                    .help = "The values' Java class, as for key_class."};

std::unique_ptr<Encoder> make_encoder(const EncodeContext& context);

}  // namespace dray::sequencefile
