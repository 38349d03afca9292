#pragma once

#include <string>

#include "dray/verdict.h"

// What verify found, as people read it. Every line ends with a line feed.
namespace dray::cli {

// The rows that differ, for stdout.
std::string differences_text(const Verdict& verdict);
std::string verdict_text(const Verdict& verdict);

}  // namespace dray::cli
