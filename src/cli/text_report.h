#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dray/job.h"

// Outcomes as people read them. Every line ends with a line feed.
namespace dray::cli {

std::string error_text(const Error& error);
std::string notes_text(const std::vector<std::string>& notes);
std::string summary_text(const Summary& summary);
std::string plan_text(const Summary& summary);
std::string preview_text(const Preview& preview);
std::string runs_text(const std::vector<RunRecord>& runs);

std::string seconds_text(double seconds);  // "12 ms", "3.4 s"
// "running", "dead" or "published".
std::string_view state_of(const RunRecord& run);
std::string started_of(const RunRecord& run);  // "2026-03-01T04:05:06Z"

}  // namespace dray::cli
