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

// Thread-safe. `name` may begin with partition folders.
using CreateFile =
    std::function<std::unique_ptr<OutputFile>(const std::string& name, std::size_t buffer_bytes)>;

// Takes one file's encoded bytes through its codec to the disk. A small file is kept in memory
// until close(), which any thread may wait for.
class Outlet final : public OutputStream {
 public:
  // What the outlets of one writer have in common.
  struct Shared {
    CreateFile create;
    Workers* compressors = nullptr;
    std::size_t small_bytes = 0;
    std::size_t spare_buffer_bytes = 0;  // For writing behind.
  };

  Outlet(Shared& shared, std::string name, const Codec* codec);
  Outlet(const Outlet&) = delete;
  Outlet& operator=(const Outlet&) = delete;
  ~Outlet() override { shared_.spare_buffer_bytes += buffer_bytes_; }

  // Creates the file now, however small it stays.
  void open();
  void write(std::string_view bytes) override;
  // Goes on without waiting for a full block.
  void compress();
  // Likewise, and what follows is a compressed file of its own.
  void end_stream();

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
  void store();

  Shared& shared_;
  std::string name_;
  const Codec* codec_;
  std::unique_ptr<Splicer> splicer_;
  Bytes uncompressed_;
  Bytes unstored_;
  std::unique_ptr<OutputFile> file_;
  std::size_t buffer_bytes_ = 0;
  std::uint64_t size_ = 0;
  bool has_block_ = false;
};

}  // namespace dray::files
