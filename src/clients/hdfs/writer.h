#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "clients/hdfs/client.h"
#include "clients/hdfs/pipeline.h"

namespace dray::hdfs {

// Cuts a file into blocks and packets. The caller keeps the file's lease alive. Used from one
// thread, and not again after it has thrown.
class FileWriter {
 public:
  // `memory` is for the packets on their way.
  FileWriter(Client& client, OpenFile file, std::size_t memory);

  const OpenFile& file() const { return file_; }

  void write(std::string_view bytes);
  // Returns once every DataNode has the bytes, on its disk if `sync`.
  void flush(bool sync);
  void end_block(bool sync);
  // With `sync`, all of the file's bytes are then on the DataNodes' disks.
  void close(bool sync);

 private:
  std::size_t packet_capacity() const;
  void send(bool sync);

  Client& client_;
  OpenFile file_;
  std::size_t window_;
  std::optional<Block> previous_;  // The last block that is finished.
  std::optional<Pipeline> pipeline_;
  Bytes packet_;
  std::uint64_t packet_offset_ = 0;  // In the block.
  bool has_news_ = false;            // Else `packet_` only repeats the end of the last.
};

}  // namespace dray::hdfs
