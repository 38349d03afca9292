#pragma once

#include <memory>
#include <string>

#include "dray/format.h"

// Cuts an Arrow IPC stream into splits, without decoding its batches.
namespace dray::columnar {

class IpcStream {
 public:
  // No message may be larger than `max_bytes`. Throws std::runtime_error for a damaged stream.
  IpcStream(std::shared_ptr<const Input> input, std::size_t max_bytes);

  // A stream of no batches.
  const Buffer& schema_message() const { return schema_message_; }

  std::unique_ptr<Splitter> split(std::size_t split_bytes) const;

  // A whole stream: the schema, the dictionaries that hold at the split's start, then its messages.
  Buffer bytes_of(const Split& split) const;
  static std::uint64_t rows_before(const Split& split);

 private:
  std::shared_ptr<const Input> input_;
  std::size_t max_bytes_;
  Buffer schema_message_;
};

}  // namespace dray::columnar
