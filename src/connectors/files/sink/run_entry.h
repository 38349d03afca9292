#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dray/sink.h"

namespace dray::files {

// A run on a file target, as it is stored. docs/files.md describes the format.
struct RunEntry {
  enum class Step : std::uint8_t {
    staging,
    prepared,  // The rename that publishes may have happened: see `witness`.
    clearing,  // Decided: the old folder is being set aside, or its files removed.
    moving,    // Decided: the staged files are being moved into the folder.
    published,
    finished,
    aborted,
  };

  RunRecord run;
  Step step = Step::staging;
  std::string staged;   // The folder of its files, within the staging folder.
  std::string witness;  // The id, size and time of the new file, or of the new folder's _SUCCESS.
  bool displaces = false;           // Once it is published, no earlier run's rows are left.
  std::size_t folders_made = 0;     // How many of the folders above the target it made.
  std::size_t partition_depth = 0;  // How many columns its partition_by names.

  bool is_decided() const { return step >= Step::clearing && step <= Step::finished; }
  bool is_over() const { return step >= Step::finished; }
};

// One line of JSON. A run's later lines may leave out its inputs, which can be many.
std::string line_of(const RunEntry& entry, bool with_inputs);

// Each run as its last line has it, oldest first. Skips a line that a crash has torn, and refuses
// one from a newer dray.
std::vector<RunEntry> parse_entries(std::string_view lines, const std::string& path);

[[noreturn]] void refuse_damaged_record(const std::string& path);

}  // namespace dray::files
