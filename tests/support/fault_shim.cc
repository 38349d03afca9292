// Preloaded into dray by tests/support/faults.py, to break the calls that change files.
//
//   FAULT_LOG     a file that gets a line per call: name, inode, size and paths, between tabs
//   FAULT_AT      the number of the call to break, from 1
//   FAULT_ACTION  kill or pause the process before that call, or fail the call
//   FAULT_FULL    a folder whose disk is full, for any file that would pass 4 KiB
//   FAULT_LACKS   what the file system refuses: rename-flags, direct, parent-access,
//                 moving-old-folders
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

// The function that this library hides.
#define REAL(name) reinterpret_cast<decltype(&::name)>(dlsym(RTLD_NEXT, #name))

namespace {

std::string_view setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool lacks(std::string_view feature) {
  return setting("FAULT_LACKS").find(feature) != std::string_view::npos;
}

int fail_with(int error) {
  errno = error;
  return -1;
}

struct Subject {
  std::string path;
  struct stat status{};
};

Subject subject_of(int descriptor) {
  std::array<char, PATH_MAX> path{};
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  Subject subject;
  if (readlink(link.c_str(), path.data(), path.size() - 1) > 0) subject.path = path.data();
  fstat(descriptor, &subject.status);
  return subject;
}

bool is_output_file(int descriptor) {
  struct stat status{};
  return descriptor > STDERR_FILENO && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
         (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

void log(std::string_view call, const Subject& subject) {
  if (setting("FAULT_LOG").empty()) return;
  static const long file = syscall(SYS_openat, AT_FDCWD, std::getenv("FAULT_LOG"),
                                   O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  const std::string line = std::string(call) + '\t' + std::to_string(subject.status.st_ino) + '\t' +
                           std::to_string(subject.status.st_size) + '\t' + subject.path + '\n';
  syscall(SYS_write, file, line.data(), line.size());
}

// Whether the call must fail.
bool breaks(std::string_view call, const Subject& subject) {
  static std::atomic<int> calls;
  if (std::to_string(++calls) != setting("FAULT_AT")) {
    log(call, subject);
    return false;
  }
  log("fault", subject);
  if (setting("FAULT_ACTION") == "fail") return true;
  kill(getpid(), setting("FAULT_ACTION") == "pause" ? SIGSTOP : SIGKILL);
  return false;
}

// The error for a write, or 0.
int write_error(int descriptor, size_t size) {
  constexpr size_t kRoom = 4096;
  if (!is_output_file(descriptor)) return 0;
  const Subject file = subject_of(descriptor);
  const bool direct = (fcntl(descriptor, F_GETFL) & O_DIRECT) != 0;
  if (direct && lacks("direct")) return EINVAL;
  const std::string_view full = setting("FAULT_FULL");
  if (!full.empty() && file.path.starts_with(full) && file.status.st_size + size > kRoom) {
    return ENOSPC;
  }
  return breaks("write", file) ? EIO : 0;
}

Subject both(const char* from, const char* to) { return {std::string(from) + '\t' + to}; }

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" {

int open(const char* path, int flags, ...) {
  if ((flags & O_CREAT) == 0 && (flags & O_TMPFILE) != O_TMPFILE) return REAL(open)(path, flags);
  va_list arguments;
  va_start(arguments, flags);
  const mode_t mode = va_arg(arguments, mode_t);
  va_end(arguments);
  const bool is_new = access(path, F_OK) != 0;
  if (breaks("create", {path})) return fail_with(EIO);
  const int descriptor = REAL(open)(path, flags, mode);
  if (descriptor >= 0 && is_new) log("created", subject_of(descriptor));
  return descriptor;
}

ssize_t write(int descriptor, const void* bytes, size_t size) {
  const int error = write_error(descriptor, size);
  return error != 0 ? fail_with(error) : REAL(write)(descriptor, bytes, size);
}

ssize_t pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  const int error = write_error(descriptor, size);
  return error != 0 ? fail_with(error) : REAL(pwrite)(descriptor, bytes, size, offset);
}

// Only notes the call: the tests themselves drop what it did not cover, and need not wait for it.
int fsync(int descriptor) { return breaks("fsync", subject_of(descriptor)) ? fail_with(EIO) : 0; }

int close(int descriptor) {
  const bool fails = is_output_file(descriptor) && breaks("close", subject_of(descriptor));
  const int result = REAL(close)(descriptor);
  return fails ? fail_with(EIO) : result;
}

int rename(const char* from, const char* to) noexcept {
  return breaks("rename", both(from, to)) ? fail_with(EIO) : REAL(rename)(from, to);
}

int renameat2(int from_folder, const char* from, int to_folder, const char* to,
              unsigned flags) noexcept {
  if (lacks("rename-flags")) return fail_with(EINVAL);
  const bool moves_old = (flags & RENAME_EXCHANGE) != 0 ||
                         std::string_view(from).find(".dray-staged") == std::string_view::npos;
  if (moves_old && lacks("moving-old-folders")) return fail_with(EXDEV);
  if (breaks("rename", both(from, to))) return fail_with(EIO);
  return REAL(renameat2)(from_folder, from, to_folder, to, flags);
}

int unlink(const char* path) noexcept {
  struct stat status{};
  const bool removes = lstat(path, &status) == 0 && !S_ISDIR(status.st_mode);
  return removes && breaks("unlink", {path}) ? fail_with(EIO) : REAL(unlink)(path);
}

int rmdir(const char* path) noexcept {
  return breaks("rmdir", {path}) ? fail_with(EIO) : REAL(rmdir)(path);
}

int mkdir(const char* path, mode_t mode) noexcept {
  return breaks("mkdir", {path}) ? fail_with(EIO) : REAL(mkdir)(path, mode);
}

int faccessat(int folder, const char* path, int mode, int flags) noexcept {
  return lacks("parent-access") ? fail_with(EACCES) : REAL(faccessat)(folder, path, mode, flags);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
