#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "dray/batch.h"

namespace dray {

// A row as the shuffle holds it:
//
//   size | key size | key: partition, sort key, position | place | values
//    4        4               2                    8         8
//
// The partition and position are big-endian, so whole keys compare as bytes, and no two are equal.
class Record {
 public:
  static constexpr std::size_t kHeaderBytes = 8;
  static constexpr std::size_t kPartitionBytes = 2;
  static constexpr std::size_t kPositionBytes = 8;

  Record() = default;
  explicit Record(const char* start) : start_(start) {}

  const char* start() const { return start_; }
  std::string_view bytes() const { return {start_, load<std::uint32_t>(start_)}; }
  std::string_view key() const { return {start_ + kHeaderBytes, load<std::uint32_t>(start_ + 4)}; }
  std::uint16_t partition() const { return __builtin_bswap16(load<std::uint16_t>(key().data())); }
  std::string_view group() const { return key().substr(0, key().size() - kPositionBytes); }
  std::uint64_t position() const {
    return __builtin_bswap64(load<std::uint64_t>(key().data() + group().size()));
  }

  // The key's first 16 bytes as a number. What follows a shorter key never decides a comparison,
  // since two keys differ before either ends.
  UInt128 prefix() const {
    const char* key = start_ + kHeaderBytes;
    return UInt128{__builtin_bswap64(load<std::uint64_t>(key))} << 64 |
           __builtin_bswap64(load<std::uint64_t>(key + 8));
  }

 private:
  const char* start_ = nullptr;
};

template <class Visit>
void for_each_record(const Buffer& records, Visit visit) {
  for (std::size_t offset = 0; offset < records.size();) {
    const Record record(records.data() + offset);
    offset += record.bytes().size();
    visit(record);
  }
}

struct RecordKeys {
  Column keys;
  std::vector<std::uint16_t> partitions;  // Empty where all are 0.
  std::uint64_t first_position = 0;
  bool reversed = false;  // Later rows get lower positions.
};

// The batch's first `columns` columns as records, one after another.
Buffer encode_records(const Batch& batch, std::size_t columns, const RecordKeys& keys);

Batch decode_records(const Buffer& records, const Schema& schema);

}  // namespace dray
