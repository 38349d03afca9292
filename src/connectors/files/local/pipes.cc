#include "connectors/files/local/pipes.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <chrono>
#include <filesystem>
#include <optional>
#include <thread>
#include <utility>

#include "connectors/files/local/descriptor.h"
#include "dray/error.h"

namespace dray::files {
namespace {

std::optional<int> inherited_descriptor(std::string_view path, int standard) {
  if (path == "-") return standard;
  if (path == "/dev/stdin") return STDIN_FILENO;
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"}) {
    if (!path.starts_with(folder)) continue;
    int number = 0;
    const auto [rest, error] = std::from_chars(path.begin() + folder.size(), path.end(), number);
    if (error == std::errc() && rest == path.end()) return number;
  }
  return std::nullopt;
}

Descriptor open_pipe(const std::string& path, int access) {
  const bool reading = access == O_RDONLY;
  if (const auto number = inherited_descriptor(path, reading ? STDIN_FILENO : STDOUT_FILENO)) {
    const char* standard_name = reading ? "stdin" : "stdout";
    return {::fcntl(*number, F_DUPFD_CLOEXEC, 0), path == "-" ? standard_name : path, "open"};
  }
  while (true) {
    const int number = ::open(path.c_str(), access | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    const bool awaits_reader = number < 0 && errno == ENXIO && std::filesystem::is_fifo(path);
    if (!awaits_reader) return {number, path, "open"};
    throw_if_stopped();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

// The default of 64 KiB costs a context switch for every few rows. Others than pipes refuse this.
Descriptor widened(Descriptor pipe) {
  constexpr int kPipeBytes = 1 << 20;
  ::fcntl(pipe.number(), F_SETPIPE_SZ, kPipeBytes);
  return pipe;
}

class PipeReader final : public InputStream {
 public:
  explicit PipeReader(Descriptor pipe) : pipe_(std::move(pipe)) {}

  std::size_t read(char* into, std::size_t size) override {
    std::size_t done = 0;
    while (done < size && !ended_) {
      pipe_.wait_for(POLLIN);
      const ssize_t got = ::read(pipe_.number(), into + done, size - done);
      if (got < 0 && errno != EINTR && errno != EAGAIN) throw system_error(pipe_.path(), "read");
      if (got > 0) done += static_cast<std::size_t>(got);
      ended_ = got == 0;
    }
    // Ctrl-C also ends the program that feeds the pipe, which must not look like a whole input.
    if (ended_) throw_if_stopped();
    return done;
  }

 private:
  Descriptor pipe_;
  bool ended_ = false;  // A terminal would wait for more after its end.
};

class PipeWriter final : public OutputFile {
 public:
  explicit PipeWriter(Descriptor pipe) : pipe_(std::move(pipe)) {}

  void write(std::string_view bytes) override { pipe_.write(bytes); }
  void close() override { pipe_.close(); }
  void suspend() override { pipe_.close(); }

 private:
  Descriptor pipe_;
};

}  // namespace

bool names_descriptor(const std::string& path) {
  return inherited_descriptor(path, STDIN_FILENO).has_value();
}

std::unique_ptr<InputStream> read_pipe(const std::string& path) {
  return std::make_unique<PipeReader>(widened(open_pipe(path, O_RDONLY)));
}

std::unique_ptr<OutputFile> write_pipe(const std::string& path) {
  return std::make_unique<PipeWriter>(widened(open_pipe(path, O_WRONLY)));
}

}  // namespace dray::files
