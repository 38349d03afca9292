#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace dray {

class InputStream {
 public:
  virtual ~InputStream() = default;
  // Returns fewer than `size` bytes only at the end.
  virtual std::size_t read(char* into, std::size_t size) = 0;
};

// Thread-safe.
class RandomAccessFile {
 public:
  virtual ~RandomAccessFile() = default;
  virtual std::uint64_t size() const = 0;
  // Reads exactly `size` bytes, or throws.
  virtual void read_at(std::uint64_t offset, char* into, std::size_t size) const = 0;
};

class OutputStream {
 public:
  virtual ~OutputStream() = default;
  virtual void write(std::string_view bytes) = 0;
};

// A private scratch file without a name, so that not even a kill leaves it behind.
class TempFile final : public RandomAccessFile, public OutputStream {
 public:
  explicit TempFile(std::string folder);
  TempFile(const TempFile&) = delete;
  TempFile& operator=(const TempFile&) = delete;
  ~TempFile() override;

  void write(std::string_view bytes) override;  // Appends; not thread-safe.
  std::uint64_t size() const override { return size_; }
  void read_at(std::uint64_t offset, char* into, std::size_t size) const override;

 private:
  std::string folder_;
  int descriptor_;
  std::uint64_t size_ = 0;
};

}  // namespace dray
