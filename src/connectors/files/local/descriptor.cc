#include "connectors/files/local/descriptor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "dray/error.h"

namespace dray::files {

Descriptor::Descriptor(int number, std::string path, std::string_view action)
    : number_(number), path_(std::move(path)) {
  if (number_ < 0) throw system_error(path_, action);
}

Descriptor::Descriptor(Descriptor&& other) noexcept
    : number_(std::exchange(other.number_, -1)), path_(std::move(other.path_)) {}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

std::uint64_t Descriptor::size() const {
  struct stat status{};
  if (::fstat(number_, &status) != 0) throw system_error(path_, "examine");
  return static_cast<std::uint64_t>(status.st_size);
}

void Descriptor::read_at(std::uint64_t offset, char* into, std::size_t size) const {
  for (std::size_t done = 0; done < size;) {
    const ssize_t got =
        ::pread(number_, into + done, size - done, static_cast<off_t>(offset + done));
    if (got > 0) {
      done += static_cast<std::size_t>(got);
    } else if (got == 0) {
      throw Error(Code::io, path_, "the file shrank while it was read",
                  "run the job again once the file is complete");
    } else if (errno != EINTR) {
      throw system_error(path_, "read");
    }
  }
}

void Descriptor::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(number_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EINTR || errno == EAGAIN) {
      wait_for(POLLOUT);
    } else if (errno == EPIPE) {
      throw Error(Code::interrupted, path_, "the reader closed the pipe");
    } else if (errno == EINVAL && (::fcntl(number_, F_GETFL) & O_DIRECT) != 0) {
      // Some file systems accept the flag and then refuse the write.
      if (!set_direct(false)) throw system_error(path_, "write");
    } else {
      throw system_error(path_, "write");
    }
  }
}

bool Descriptor::set_direct(bool direct) const {
  const int flags = ::fcntl(number_, F_GETFL);
  return ::fcntl(number_, F_SETFL, direct ? flags | O_DIRECT : flags & ~O_DIRECT) == 0;
}

void Descriptor::wait_for(short events) const {
  constexpr int kMillisecondsBetweenLooks = 100;
  pollfd wanted{.fd = number_, .events = events, .revents = 0};
  while (true) {
    throw_if_stopped();
    const int ready = ::poll(&wanted, 1, kMillisecondsBetweenLooks);
    if (ready > 0) return;
    if (ready < 0 && errno != EINTR) throw system_error(path_, "wait");
  }
}

void Descriptor::sync() const {
  // EINVAL: a file system that has nothing to sync, as some say of folders.
  if (::fsync(number_) != 0 && errno != EINVAL) throw system_error(path_, "sync");
}

void Descriptor::close() {
  if (::close(std::exchange(number_, -1)) != 0) throw system_error(path_, "close");
}

}  // namespace dray::files
