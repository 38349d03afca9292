#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "dray/file_system.h"
#include "dray/format.h"
#include "dray/workers.h"

namespace dray::files {

// Where a writer's files go.
struct Destination {
  std::function<std::unique_ptr<OutputFile>(const std::string& name, std::size_t buffer_bytes)>
      create;
  std::function<std::unique_ptr<OutputFile>(const std::string& name)> append;
};

// Takes one file's encoded bytes through its codec to the disk. Unless it is held open, it keeps
// them in memory until told to store them, so that there may be many more files than descriptors.
class Outlet final : public OutputStream {
 public:
  // What the outlets of one writer have in common.
  struct Shared {
    Destination destination;
    Workers* compressors = nullptr;
    std::size_t uncompressed_bytes = 0;
    std::size_t unstored_bytes = 0;
  };

  Outlet(Shared& shared, std::string name, const Codec* codec);

  void hold_open(std::size_t buffer_bytes);
  void write(std::string_view bytes) override;

  // Bytes that wait for a full block, and how to go on without one.
  std::size_t uncompressed_bytes() const { return uncompressed_.size(); }
  void compress();
  // Bytes that wait for the file, and how to get rid of them.
  std::size_t unstored_bytes() const { return unstored_.size(); }
  void store();

  // Nothing more is written. Drain the compressors before close().
  void end();
  // Durable. Outlets may be closed side by side.
  void close();

  const std::string& name() const { return name_; }
  // Of what has left the compressors.
  std::uint64_t size() const { return size_; }

 private:
  void submit_block();
  void emit(std::string_view bytes);
  void write_unstored();

  Shared& shared_;
  std::string name_;
  const Codec* codec_;
  Bytes uncompressed_;
  Bytes unstored_;
  std::unique_ptr<OutputFile> file_;
  std::uint64_t size_ = 0;
  bool has_block_ = false;
  bool exists_ = false;
};

}  // namespace dray::files
