#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/arrow_module/levels.h"

namespace dray::columnar {

// The nanosecond of the day, then the Julian day.
using Int96 = std::array<std::uint32_t, 3>;

// One leaf of one row group: its pages, and what the footer says of them.
struct Chunk {
  struct Range {
    std::string min;
    std::string max;
  };

  std::vector<Buffer> pages;  // With their headers; a dictionary's comes first.
  bool has_dictionary = false;
  std::int64_t slots = 0;
  std::int64_t nulls = 0;
  std::int64_t uncompressed_bytes = 0;
  std::optional<Range> range;
};

// Encodes chunks as version 1 data pages, which every reader knows. Used by one thread.
class ChunkEncoder {
 public:
  // Appends the compressed bytes. Unset for no compression.
  using Compress = std::function<void(std::string_view, Bytes&)>;

  explicit ChunkEncoder(Compress compress) : compress_(std::move(compress)) {}

  // `fixed_length` is that of a decimal's bytes, or of a timestamp's as Int96.
  Chunk encode(std::span<const LeafPart> parts, std::size_t fixed_length);

 private:
  template <class Stored, class Ours, class Convert>
  void encode_fixed(Convert convert);
  template <class Stored, class Ours = Stored>
  void encode_fixed();
  template <class T, class Read>
  std::span<const T> gather(Read read);
  template <class T>
  void encode_values(std::span<const T> values);
  template <class T>
  void append_plain(std::span<const T> values);
  template <class T>
  void set_range(std::span<const T> values);
  template <class Append>
  void write_data_pages(std::size_t value_bytes, Append append);
  void append_levels(std::span<const LeafPart> parts, Buffer LeafPart::* levels);
  void finish_page(std::size_t values, bool is_dictionary);

  Compress compress_;
  std::span<const LeafPart> parts_;
  std::size_t fixed_length_ = 0;
  Chunk chunk_;
  // Kept between chunks, so that they stay in the cache.
  std::vector<std::size_t> starts_;  // Of each part among the gathered values, and their end.
  Bytes gathered_;
  Bytes indices_;
  Bytes page_;
  Bytes compressed_;
};

}  // namespace dray::columnar
