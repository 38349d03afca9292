#pragma once

#include <string>
#include <vector>

#include "connectors/files/sink/run_entry.h"
#include "connectors/files/sink/target.h"

namespace dray::files {

// The records of finished runs that must stay, a file for each: in `_dray` within a folder, and in
// the user's state folder for a single file, or beside it if that cannot be written. Only the
// holder of the target's lock may change them.
class KeptRecords {
 public:
  explicit KeptRecords(const Target& target);

  std::vector<RunEntry> read() const;
  void keep(const RunEntry& entry) const;
  // Throws unless this user may keep a record, and with `of_others` replace any file there.
  void check_rights(bool of_others) const;
  void forget(const std::string& instance) const;

  // The rows of these runs are gone, and only a run_id still matters. Records such runs as replaced
  // in `folder`, which is the target or is about to be.
  void retire(const std::string& folder) const;

 private:
  void write(const std::string& folder, const RunEntry& entry) const;

  const Target& target_;
  std::vector<std::string> folders_;  // In order of preference.
};

}  // namespace dray::files
