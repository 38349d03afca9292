#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "dray/format.h"
#include "formats/sequencefile/header.h"

// After its header, a file is a run of frames. These have their lengths as int32:
//
//   marker
//   length of key and value | length of key | key | value
//
// In a file of blocks there is only this one, with vints, and each of its four parts packed:
//
//   marker | records | size, key lengths | size, keys | size, value lengths | size, values
namespace dray::sequencefile {

struct Frame {
  std::size_t size = 0;
  std::uint64_t records = 0;
  std::array<std::string_view, 4> parts;  // A key and a value, or those of a block.
};

struct Position {
  std::uint64_t offset = 0;
  std::uint64_t records = 0;  // Before it.
};

// Whole frames.
struct Stretch {
  Buffer bytes;
  Position start;
};

class StretchReader {
 public:
  virtual ~StretchReader() = default;
  virtual std::optional<Stretch> next() = 0;
};

// Cuts a file into frames. Thread-safe, and must outlive its splitters and readers.
class FramedFile {
 public:
  FramedFile(std::shared_ptr<const Input> input, Settings settings);

  const std::string& name() const { return input_->name(); }
  const Header& header() const { return header_; }
  const Settings& settings() const { return settings_; }

  // The frame that `bytes` begin with, at `offset` in the file; none if they end first.
  std::optional<Frame> frame_at(std::string_view bytes, std::uint64_t offset) const;

  std::unique_ptr<Splitter> split(std::size_t split_bytes) const;
  std::unique_ptr<StretchReader> open(const Split& split) const;

  [[noreturn]] void refuse(std::uint64_t offset, std::string_view problem) const;
  [[noreturn]] void refuse_as_long(std::uint64_t offset) const;

 private:
  std::optional<Frame> block_at(std::string_view bytes, std::uint64_t offset) const;
  // False if the bytes end first.
  bool check_marker(std::string_view bytes, std::uint64_t offset) const;
  std::size_t checked_length(std::int64_t length, std::uint64_t offset) const;

  std::shared_ptr<const Input> input_;
  Settings settings_;
  Header header_;
};

}  // namespace dray::sequencefile
