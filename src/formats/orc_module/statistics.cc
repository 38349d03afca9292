#include "formats/orc_module/statistics.h"

#include <algorithm>
#include <array>
#include <functional>
#include <orc/Vector.hh>
#include <utility>

namespace dray::columnar {
namespace {

// These numbers are those of orc_proto.proto.
enum Column : std::uint8_t {
  kValues = 1,
  kIntegers = 2,
  kReals = 3,
  kTexts = 4,
  kBooleans = 5,
  kDecimals = 6,
  kDates = 7,
  kBinaries = 8,
  kTimestamps = 9,
  kHasNull = 10,
  kCollections = 12,
};
enum Range : std::uint8_t { kLeast = 1, kGreatest = 2, kSum = 3 };
enum Timestamps : std::uint8_t { kLeastMillis = 3, kLeastNanos = 5, kGreatestNanos = 6 };
constexpr unsigned kOnlyField = 1;

constexpr std::size_t kMaxBoundBytes = 1024;

// `key` reads a bound, given its field.
template <class Key>
void widen(Message& total, const Message& more, Key key) {
  if (std::invoke(key, more, kLeast) < std::invoke(key, total, kLeast)) total.copy(kLeast, more);
  if (std::invoke(key, total, kGreatest) < std::invoke(key, more, kGreatest)) {
    total.copy(kGreatest, more);
  }
}

// A sum that is left out has overflowed.
void add_sums(Message& total, const Message& more, unsigned field) {
  std::int64_t sum = 0;
  if (!total.has(field) || !more.has(field) ||
      __builtin_add_overflow(total.signed_number(field), more.signed_number(field), &sum)) {
    return total.erase(field);
  }
  total.set_signed_number(field, sum);
}

void merge_integers(Message& total, const Message& more) {
  widen(total, more, &Message::signed_number);
  add_sums(total, more, kSum);
}

// Readers tell from the sum that there is a NaN, and then do not trust the bounds.
void merge_reals(Message& total, const Message& more) {
  widen(total, more, &Message::real);
  total.set_real(kSum, total.real(kSum) + more.real(kSum));
}

void merge_texts(Message& total, const Message& more) {
  widen(total, more, &Message::bytes);
  add_sums(total, more, kSum);
}

void merge_booleans(Message& total, const Message& more) {
  std::string_view ours = total.bytes(kOnlyField);
  std::string_view theirs = more.bytes(kOnlyField);
  total.set_bytes(kOnlyField,
                  Message::varint(Message::take_varint(ours) + Message::take_varint(theirs)));
}

// Bounds are written without the zeros at their end.
void merge_decimals(Message& total, const Message& more) {
  const auto bound = [](const Message& range, unsigned field) {
    return orc::Decimal(std::string(range.bytes(field)));
  };
  const int scale = std::max({bound(total, kLeast).scale, bound(total, kGreatest).scale,
                              bound(more, kLeast).scale, bound(more, kGreatest).scale});
  widen(total, more, [&](const Message& range, unsigned field) {
    orc::Decimal number = bound(range, field);
    for (; number.scale < scale; ++number.scale) number.value *= 10;
    return number.value;
  });
  total.erase(kSum);
}

void merge_binaries(Message& total, const Message& more) { add_sums(total, more, kOnlyField); }

// A bound is milliseconds, and the nanoseconds past them plus 1, which are left out where they
// are 0 in the least or 999,999 in the greatest.
void merge_timestamps(Message& total, const Message& more) {
  for (const unsigned nanos : {kLeastNanos, kGreatestNanos}) {
    const bool least = nanos == kLeastNanos;
    const unsigned millis = kLeastMillis + (least ? 0 : 1);
    const auto bound = [&](const Message& range) {
      const std::int32_t fallback = least ? 1 : 1'000'000;
      return std::pair(
          range.signed_number(millis),
          range.has(nanos) ? static_cast<std::int32_t>(range.number(nanos)) : fallback);
    };
    if (least ? bound(more) < bound(total) : bound(total) < bound(more)) {
      total.copy(millis, more);
      total.copy(nanos, more);
    }
  }
}

void merge_collections(Message& total, const Message& more) {
  widen(total, more, &Message::number);
  total.set_number(kSum, total.number(kSum) + more.number(kSum));
}

struct Kind {
  Column field;
  void (*merge)(Message&, const Message&);
};

constexpr auto kKinds = std::to_array<Kind>({
    {kIntegers, merge_integers},
    {kReals, merge_reals},
    {kTexts, merge_texts},
    {kBooleans, merge_booleans},
    {kDecimals, merge_decimals},
    {kDates, merge_integers},
    {kBinaries, merge_binaries},
    {kTimestamps, merge_timestamps},
    {kCollections, merge_collections},
});

}  // namespace

void shorten_statistics(Message& column) {
  if (column.bytes(kTexts).size() > 2 * kMaxBoundBytes) column.erase(kTexts);
}

void merge_statistics(Message& total, const Message& more) {
  const bool has_null = total.number(kHasNull) != 0 || more.number(kHasNull) != 0;
  if (total.number(kValues) == 0) {
    total = more;
  } else if (more.number(kValues) > 0) {
    total.set_number(kValues, total.number(kValues) + more.number(kValues));
    for (const Kind& kind : kKinds) {
      if (!more.has(kind.field)) total.erase(kind.field);
      if (!total.has(kind.field)) continue;
      Message merged = total.message(kind.field);
      kind.merge(merged, more.message(kind.field));
      total.set_bytes(kind.field, merged.packed());
    }
  }
  total.set_number(kHasNull, has_null ? 1 : 0);
}

}  // namespace dray::columnar
