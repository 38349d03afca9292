#pragma once

#include <string>
#include <vector>

#include "dray/job.h"

// Outcomes as --json prints them: one object on one line, always with the fields of `summary`.
// docs/command-line.md lists the fields.
namespace dray::cli {

std::string summary_json(const Summary& summary);
std::string plan_json(const Summary& summary);
std::string preview_json(const Summary& summary, const Preview& preview);
std::string verdict_json(const Summary& summary, const Verdict& verdict);
std::string runs_json(const Summary& summary, const std::vector<RunRecord>& runs);

}  // namespace dray::cli
