#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/values/problem.h"

namespace dray::values {

enum class Strictness : std::uint8_t {
  declared,  // Any spelling of a value of the type.
  guessed,   // Only what TypeGuesser takes for the type. Stops at the first refusal.
};

// Reads text, under its type's spelling, as a fixed-width type. What a refused row then holds is
// not defined.
Column parse(const Column& text, const Type& type, Strictness strictness, Refusals& refusals);

// `true` or `false`, in any letter case.
std::optional<bool> read_truth(std::string_view text);

}  // namespace dray::values
