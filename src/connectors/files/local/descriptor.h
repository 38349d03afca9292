#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace dray::files {

// An open file descriptor. Its calls finish what the kernel leaves half done, or throw.
class Descriptor {
 public:
  // Takes the result of open(2) or the like, and throws "cannot <action>" if that failed.
  Descriptor(int number, std::string path, std::string_view action);
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  int number() const { return number_; }
  const std::string& path() const { return path_; }

  std::uint64_t size() const;
  void read_at(std::uint64_t offset, char* into, std::size_t size) const;
  void write(std::string_view bytes) const;
  // Whether writes bypass the page cache. False if the file system refuses.
  bool set_direct(bool direct) const;
  // Waits for poll(2) events, or throws when the user stops the job.
  void wait_for(short events) const;
  void sync() const;
  void close();

 private:
  int number_;
  std::string path_;
};

}  // namespace dray::files
