#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "clients/hdfs/client.h"
#include "clients/hdfs/datanode.h"
#include "dray/buffer.h"

namespace dray::hdfs {

// One block on its way through a chain of DataNodes. A packet is kept until all have acknowledged
// it, so when one dies the others take the rest. Used from one thread.
//
// If none is left, the error is transient: only writing the file again can help.
class Pipeline {
 public:
  // A new block, which follows `previous`. `window` is how many bytes may await acknowledgement.
  Pipeline(Client& client, const OpenFile& file, const std::optional<Block>& previous,
           std::size_t window);
  // The file's last block, to append to it.
  Pipeline(Client& client, const OpenFile& file, LocatedBlock last, std::size_t window);

  // Data from within a chunk must end in that chunk. Returns memory for the next packet.
  Bytes send(std::uint64_t offset, Bytes data, bool sync);
  void await_all();
  Block finish(bool sync);

 private:
  struct Packet {
    PacketHeader header;
    std::string sums;
    Bytes data;
  };

  void create(const std::optional<Block>& previous);
  void connect(Stage stage, std::uint64_t new_stamp);
  void submit(Packet packet, std::size_t most_unacknowledged);
  void settle(std::size_t most_unacknowledged);
  void take_ack();
  void rebuild(Stage stage);
  void drop(std::size_t position, const Error& cause);
  void replace_lost_node();
  void beat();
  [[noreturn]] void give_up(const Error& cause) const;

  Client& client_;
  const OpenFile& file_;
  std::size_t window_;
  std::mutex mutex_;      // Keeps the heartbeat out.
  LocatedBlock located_;  // Its size is what has been acknowledged.
  std::unique_ptr<wire::Socket> socket_;
  std::deque<Packet> packets_;  // Not yet acknowledged.
  std::size_t on_the_way_ = 0;  // How many of those this connection has sent.
  std::size_t held_bytes_ = 0;
  std::uint64_t sent_bytes_ = 0;
  std::int64_t next_number_ = 0;
  Bytes spare_;
  // A node hangs up on a writer that is silent for a minute. Last, so that it stops first.
  Chore heartbeat_{std::min(client_.config.data_timeout / 4, wire::milliseconds(15'000)),
                   [this] { beat(); }};
};

}  // namespace dray::hdfs
