#pragma once

#include <string>
#include <vector>

#include "dray/format.h"
#include "formats/text/reader.h"

namespace dray::text {

struct Detection {
  Layout layout;
  bool positional = false;
  std::vector<std::string> notes;
  std::string state;  // See Decoder::state().
};

// Works out how to read a file from its first lines, where the options leave that open. The
// dialect's delimiter is only the likeliest one if `guesses_delimiter`.
Detection detect_table(const TextInput& input, const DecodeContext& context, Dialect dialect,
                       bool guesses_delimiter);

Detection detect_lines(const TextInput& input, const DecodeContext& context);

}  // namespace dray::text
