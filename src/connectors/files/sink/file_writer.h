#pragma once

#include <memory>
#include <string>
#include <vector>

#include "connectors/files/sink/file_set.h"

namespace dray::files {

struct WriterTask {
  CreateFile create;
  std::string folder;       // For the receipt.
  std::string file_name;    // Of a single file.
  std::string part_suffix;  // What follows a part's number.
  // To create even without rows. An empty name stands for the single file, or the first part.
  std::vector<std::string> files;
  bool may_continue = false;  // Its files may be joined to those of an earlier task.
};

std::unique_ptr<Writer> open_file_writer(const Encoding& encoding, WriterTask task);

}  // namespace dray::files
