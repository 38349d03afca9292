#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/columnar/clock.h"
#include "formats/orc_module/message.h"

namespace dray::columnar {

inline constexpr std::string_view kOrcMagic = "ORC";

// The end of an ORC file, for what the library does not tell or cannot do.
class Tail {
 public:
  // From orc::Reader::getSerializedFileTail().
  explicit Tail(std::string_view serialized);

  Calendar calendar() const;
  // The ids of the types that are encrypted, each with all that it holds.
  std::vector<std::uint64_t> encrypted_types() const;

  // Serialized, with every timestamp declared an instant. The library then applies no time zone,
  // which it would take from the machine where the file names none, and cannot do in Java's way.
  std::string without_time_zones() const;

 private:
  friend class JoinedTail;

  Message tail_;
  Message footer_;
};

// The tail of a file that is joined from the stripes of others, of one schema and compression.
class JoinedTail {
 public:
  // `empty` is that of a file without rows.
  explicit JoinedTail(Tail empty);

  // The one stripe of that file follows those before it.
  void add_stripe(const Tail& file, std::size_t bytes);
  // The stripes' statistics, the footer, the postscript and its size.
  std::string finish();

 private:
  std::string as_chunks(std::string bytes) const;

  Message postscript_;
  Message footer_;
  std::vector<Message> statistics_;
  Message stripe_statistics_;
  std::uint64_t rows_ = 0;
  std::uint64_t offset_ = kOrcMagic.size();
};

}  // namespace dray::columnar
