#include "clients/hdfs/client.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "dray/buffer.h"

namespace dray::hdfs {
namespace {

constexpr std::size_t kMostIdle = 32;
constexpr std::chrono::minutes kSuspicionLasts{10};

// Begins the names of all leases whose sockets this process can see: those of one boot of one
// kernel, in one network namespace. Empty if that cannot be told.
std::string local_prefix() {
  std::array<char, 36> boot{};
  const int file = ::open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const bool is_whole = ::read(file, boot.data(), boot.size()) == std::ssize(boot);
  ::close(file);
  // Virtual machines that were resumed from one snapshot share a boot.
  std::array<char, 256> host{};
  struct stat network{};
  if (!is_whole || ::gethostname(host.data(), host.size() - 1) != 0 ||
      ::stat("/proc/self/ns/net", &network) != 0) {
    return {};
  }
  return fmt::format("dray_{}_{:x}_{:x}_", std::string_view(boot.data(), boot.size()),
                     std::hash<std::string_view>()(host.data()), network.st_ino);
}

// Null if the name is taken. The socket accepts nothing, and has no file.
Lease::Proof occupy(const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const int socket = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (socket < 0) return nullptr;
  const Lease::Proof held(new int(socket), [](const int* number) {
    ::close(*number);
    delete number;
  });
  const bool is_bound = ::bind(socket, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
  return is_bound ? held : nullptr;
}

}  // namespace

Chore::Chore(wire::milliseconds interval, std::function<void()> work)
    : thread_([interval, work = std::move(work)](const std::stop_token& stop) {
        std::mutex mutex;
        std::condition_variable_any stopped;
        std::unique_lock lock(mutex);
        while (!stopped.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) {
          work();
        }
      }) {}

Lease::Lease(NameNode& namenode, wire::milliseconds renewal)
    : holder_(fmt::format("{}{:016x}", local_prefix(),
                          load<std::uint64_t>(hadoop::unique_bytes().data()))),
      presence_(occupy(holder_)) {
  if (!presence_) holder_.insert(0, "unseen_");  // Or it would pass for dead.
  renewal_.emplace(renewal, [&namenode, holder = holder_] { namenode.renew_lease(holder); });
}

Lease::Proof Lease::prove_dead(const std::string& holder) {
  const std::string prefix = local_prefix();
  return !prefix.empty() && holder.starts_with(prefix) ? occupy(holder) : nullptr;
}

Layout Client::layout(Layout wanted) {
  const std::scoped_lock lock(mutex_);
  if (!defaults_) defaults_ = namenode.default_layout();
  for (const Layout& other : {config.layout, *defaults_}) {
    if (wanted.replication == 0) wanted.replication = other.replication;
    if (wanted.block_size == 0) wanted.block_size = other.block_size;
  }
  if (wanted.block_size % config.checksum.chunk_bytes != 0) {
    throw Error(Code::usage, config.url(),
                fmt::format("a block size of {} is no multiple of the {} bytes of a checksum",
                            wanted.block_size, config.checksum.chunk_bytes),
                "give one such as 128MiB");
  }
  return wanted;
}

std::shared_ptr<const Lease> Client::lease() {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const Lease> lease = lease_.lock();
  if (!lease) lease_ = lease = std::make_shared<const Lease>(namenode, config.lease_renewal);
  return lease;
}

std::unique_ptr<wire::Socket> Client::connect(const Node& node, wire::milliseconds timeout) const {
  const wire::HostPort peer{config.uses_host_names ? node.host : node.address, node.data_port};
  return std::make_unique<wire::Socket>(peer, timeout);
}

std::unique_ptr<wire::Socket> Client::take_idle(const Node& node) {
  const std::string name = node.name();
  const std::scoped_lock lock(mutex_);
  const auto found =
      std::ranges::find_if(idle_, [&](const auto& idle) { return idle.first == name; });
  if (found == idle_.end()) return nullptr;
  std::unique_ptr<wire::Socket> socket = std::move(found->second);
  idle_.erase(found);
  return socket;
}

void Client::keep_idle(const Node& node, std::unique_ptr<wire::Socket> socket) {
  const std::scoped_lock lock(mutex_);
  idle_.emplace_front(node.name(), std::move(socket));
  if (idle_.size() > kMostIdle) idle_.pop_back();
}

void Client::suspect(const Node& node) {
  const std::scoped_lock lock(mutex_);
  suspicions_[node.name()] = {node, wire::Clock::now()};
}

std::vector<Node> Client::suspects() {
  const std::scoped_lock lock(mutex_);
  std::vector<Node> nodes;
  for (const auto& [name, suspicion] : suspicions_) {
    if (wire::Clock::now() - suspicion.since < kSuspicionLasts) nodes.push_back(suspicion.node);
  }
  return nodes;
}

}  // namespace dray::hdfs
