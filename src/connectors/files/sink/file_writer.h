#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "connectors/files/sink/encoding.h"
#include "connectors/files/sink/outlet.h"

namespace dray::files {

// What a Receipt of a file writer holds.
struct Staged {
  struct File {
    std::string name;
    std::uint64_t header_bytes = 0;  // To leave out where this continues an earlier task's file.
  };

  std::string folder;
  std::vector<File> files;

  std::string pack() const;
  static Staged unpack(const std::string& packed);
};

struct WriterTask {
  Destination destination;
  std::string folder;              // For the receipt.
  std::string file_name;           // Where rows go that are not routed.
  std::vector<std::string> files;  // To create even without rows.
  bool may_continue = false;       // Its files may be joined to those of an earlier task.
};

std::unique_ptr<Writer> open_file_writer(const Encoding& encoding, WriterTask task);

}  // namespace dray::files
