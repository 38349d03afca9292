#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "dray/error.h"
#include "dray/stream.h"

namespace dray {
namespace {

Error scratch_error(const std::string& folder, std::string_view action) {
  const Error cause = system_error(folder, action);
  return {Code::io, folder, cause.problem(), "name a folder with enough room with --temp-dir"};
}

}  // namespace

TempFile::TempFile(std::string folder) : folder_(std::move(folder)) {
  descriptor_ = open(folder_.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (descriptor_ < 0 && errno == EOPNOTSUPP) {  // As on NFS.
    std::string path = folder_ + "/.dray-XXXXXX";
    descriptor_ = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor_ >= 0) unlink(path.c_str());
  }
  if (descriptor_ < 0) throw scratch_error(folder_, "create a temporary file");
}

TempFile::~TempFile() { close(descriptor_); }

void TempFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) throw scratch_error(folder_, "write a temporary file");
    bytes.remove_prefix(static_cast<std::size_t>(written));
    size_ += static_cast<std::uint64_t>(written);
  }
}

void TempFile::read_at(std::uint64_t offset, char* into, std::size_t size) const {
  for (std::size_t done = 0; done < size;) {
    const ssize_t got =
        pread(descriptor_, into + done, size - done, static_cast<off_t>(offset + done));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw scratch_error(folder_, "read a temporary file");
    if (got == 0) throw Error(Code::io, folder_, "a temporary file ends early");
    done += static_cast<std::size_t>(got);
  }
}

}  // namespace dray
