#include "formats/orc_module/tail.h"

#include <orc/Type.hh>

#include "formats/orc_module/statistics.h"

namespace dray::columnar {
namespace {

// These numbers are those of orc_proto.proto.
enum FileTail : std::uint8_t { kPostscript = 1, kFooter = 2 };
enum Postscript : std::uint8_t {
  kFooterLength = 1,
  kCompression = 2,
  kBlockSize = 3,
  kMetadataLength = 5,
};
enum Footer : std::uint8_t {
  kContentLength = 2,
  kStripes = 3,
  kTypes = 4,
  kRows = 6,
  kStatistics = 7,
  kEncryption = 10,
  kCalendar = 11,
};
enum CalendarKind : std::uint8_t { kJulian = 1, kProleptic = 2 };
constexpr unsigned kPostscriptMagic = 8000;
constexpr unsigned kStripeOffset = 1;
constexpr unsigned kTypeKind = 1;
constexpr unsigned kEncryptionVariants = 3;
constexpr unsigned kVariantRoot = 1;
constexpr unsigned kElements = 1;  // Of Metadata, and of StripeStatistics.

}  // namespace

Tail::Tail(std::string_view serialized) : tail_(serialized), footer_(tail_.message(kFooter)) {
  tail_.erase(kFooter);
}

Calendar Tail::calendar() const {
  const std::uint64_t kind = footer_.number(kCalendar);
  if (kind == kJulian) return Calendar::julian;
  return kind == kProleptic ? Calendar::gregorian : Calendar::unknown;
}

std::vector<std::uint64_t> Tail::encrypted_types() const {
  std::vector<std::uint64_t> ids;
  for (const Message& variant : footer_.message(kEncryption).messages(kEncryptionVariants)) {
    ids.push_back(variant.number(kVariantRoot));
  }
  return ids;
}

std::string Tail::without_time_zones() const {
  Message footer = footer_;
  footer.erase(kTypes);
  for (Message& type : footer_.messages(kTypes)) {
    if (type.number(kTypeKind) == orc::TIMESTAMP)
      type.set_number(kTypeKind, orc::TIMESTAMP_INSTANT);
    footer.add(kTypes, type);
  }
  Message tail = tail_;
  tail.add(kFooter, footer);
  return tail.packed();
}

JoinedTail::JoinedTail(Tail empty)
    : postscript_(empty.tail_.message(kPostscript)),
      footer_(std::move(empty.footer_)),
      statistics_(footer_.messages(kStatistics)) {}

void JoinedTail::add_stripe(const Tail& file, std::size_t bytes) {
  Message stripe = file.footer_.message(kStripes);
  stripe.set_number(kStripeOffset, offset_);
  footer_.add(kStripes, stripe);
  offset_ += bytes;
  rows_ += file.footer_.number(kRows);

  Message columns;
  auto total = statistics_.begin();
  for (Message& column : file.footer_.messages(kStatistics)) {
    shorten_statistics(column);
    merge_statistics(*total++, column);
    columns.add(kElements, column);
  }
  stripe_statistics_.add(kElements, columns);
}

std::string JoinedTail::finish() {
  footer_.set_number(kContentLength, offset_);
  footer_.set_number(kRows, rows_);
  // Java's readers would else take dates for Julian, and shift those before 1582.
  footer_.set_number(kCalendar, kProleptic);
  footer_.erase(kStatistics);
  for (const Message& column : statistics_) footer_.add(kStatistics, column);

  const std::string metadata = as_chunks(stripe_statistics_.packed());
  const std::string footer = as_chunks(footer_.packed());
  postscript_.set_number(kMetadataLength, metadata.size());
  postscript_.set_number(kFooterLength, footer.size());
  // Readers look for it at the very end.
  postscript_.set_bytes(kPostscriptMagic, std::string(kOrcMagic));
  const std::string postscript = postscript_.packed();
  return metadata + footer + postscript + static_cast<char>(postscript.size());
}

// In a compressed file, a chunk begins with three bytes: its size, above a 1 if it is left as it
// is.
std::string JoinedTail::as_chunks(std::string bytes) const {
  if (postscript_.number(kCompression) == 0) return bytes;
  const std::uint64_t block = postscript_.number(kBlockSize);
  std::string chunks;
  for (std::size_t first = 0; first < bytes.size(); first += block) {
    const std::string_view chunk = std::string_view(bytes).substr(first, block);
    const std::size_t header = chunk.size() << 1 | 1;
    chunks.append(reinterpret_cast<const char*>(&header), 3).append(chunk);
  }
  return chunks;
}

}  // namespace dray::columnar
