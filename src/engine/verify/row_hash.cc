#include "engine/verify/row_hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "dray/digest.h"

// A row is a sequence of 64-bit words. Each is multiplied by a random factor of its own, and the
// products are added in 128 bits: two sequences then collide once in 2^64. That costs one
// multiplication a word, a column at a time. It is linear, so XXH3 scrambles each row's total;
// otherwise two rows could swap a value and keep their sum.
namespace dray::verifying {
namespace {

constexpr std::size_t kWordBytes = sizeof(std::uint64_t);
constexpr std::size_t kShortWords = 4;
constexpr std::size_t kShortBytes = kShortWords * kWordBytes;

UInt128 scrambled(const void* bytes, std::size_t size, std::uint64_t seed) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, size, seed);
  return UInt128{hash.high64} << 64 | hash.low64;
}

// One column's.
struct Factors {
  Factors(std::uint64_t seed, std::size_t column) {
    std::array<std::uint64_t, 2> counter = {column, 0};
    const auto draw = [&] {
      ++counter[1];
      return static_cast<std::uint64_t>(scrambled(&counter, sizeof counter, seed));
    };
    std::ranges::generate(words, draw);
    size = draw();
    inner_seed = draw();
  }

  // A value that takes `kWords` words or fewer. Reads into the padding.
  template <std::size_t kWords>
  UInt128 of_short(const char* value, std::size_t bytes) const {
    static constexpr auto kMasks = [] {
      std::array<char, 2 * kShortBytes> masks{};
      std::fill_n(masks.begin(), kShortBytes, '\xFF');
      return masks;
    }();
    const char* mask = kMasks.data() + kShortBytes - bytes;
    UInt128 sum = UInt128{size} * (bytes + 1);  // A NULL adds nothing.
#pragma GCC unroll 4
    for (std::size_t word = 0; word < kWords; ++word) {
      const std::size_t at = word * kWordBytes;
      sum +=
          UInt128{words[word]} * (load<std::uint64_t>(value + at) & load<std::uint64_t>(mask + at));
    }
    return sum;
  }

  [[gnu::noinline]] UInt128 of_long(const void* value, std::size_t bytes) const {
    const UInt128 hash = scrambled(value, bytes, inner_seed);
    return UInt128{size} * (bytes + 1) + UInt128{words[0]} * static_cast<std::uint64_t>(hash) +
           UInt128{words[1]} * static_cast<std::uint64_t>(hash >> 64);
  }

  std::array<std::uint64_t, kShortWords> words{};
  std::uint64_t size = 0;
  std::uint64_t inner_seed = 0;
};

template <class Term>
void add_terms(const Column& column, std::span<UInt128> sums, Term term) {
  if (!column.has_nulls()) {
    for (std::size_t row = 0; row < sums.size(); ++row) sums[row] += term(row);
    return;
  }
  const auto* validity = column.validity.as<std::uint8_t>();
  for (std::size_t row = 0; row < sums.size(); ++row) {
    const bool valid = (validity[row / 8] >> (row % 8) & 1) != 0;
    sums[row] += term(row) & -UInt128{valid};
  }
}

template <std::size_t kWords>
void add_fixed(const Column& column, const Factors& factors, std::span<UInt128> sums) {
  add_terms(column, sums,
            [factors, values = column.values.data(), width = column.type.width()](std::size_t row) {
              return factors.of_short<kWords>(values + row * width, width);
            });
}

template <class Float>
void add_floats(const Column& column, const Factors& factors, std::span<UInt128> sums) {
  add_terms(column, sums, [factors, values = column.values.data()](std::size_t row) {
    const auto value = load<Float>(values + row * sizeof(Float));
    const double wide = std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value;
    return factors.of_short<1>(reinterpret_cast<const char*>(&wide), sizeof wide);
  });
}

template <std::size_t kWords>
void add_texts(const Column& column, const Factors& factors, std::span<UInt128> sums) {
  add_terms(column, sums,
            [factors, values = column.values.data(),
             offsets = column.offsets.as<std::int32_t>()](std::size_t row) {
              const auto bytes = static_cast<std::size_t>(offsets[row + 1] - offsets[row]);
              if (kWords == kShortWords && bytes > kShortBytes) {
                return factors.of_long(values + offsets[row], bytes);
              }
              return factors.of_short<kWords>(values + offsets[row], bytes);
            });
}

// Words past a value's end add nothing, so each batch needs only as many as its longest value.
void add_bytes(const Column& column, const Factors& factors, std::span<UInt128> sums) {
  const auto* offsets = column.offsets.as<std::int32_t>();
  std::size_t longest = 0;
  for (std::size_t row = 0; row < sums.size() && longest <= 2 * kWordBytes; ++row) {
    longest = std::max(longest, static_cast<std::size_t>(offsets[row + 1] - offsets[row]));
  }
  if (longest <= kWordBytes) return add_texts<1>(column, factors, sums);
  if (longest <= 2 * kWordBytes) return add_texts<2>(column, factors, sums);
  add_texts<kShortWords>(column, factors, sums);
}

void add_nested(const Column& column, const Factors& factors, std::span<UInt128> sums) {
  const bool record = column.type.kind == Kind::record;
  const std::vector<UInt128> inner = hash_rows(
      column.children, record ? sums.size() : column.offset(sums.size()), factors.inner_seed);
  add_terms(column, sums, [&](std::size_t row) {
    const std::size_t first = record ? row : column.offset(row);
    const std::size_t count = record ? 1 : column.offset(row + 1) - first;
    return factors.of_long(inner.data() + first, count * sizeof(UInt128));
  });
}

void add_column(const Column& column, const Factors& factors, std::span<UInt128> sums) {
  const Type& type = column.type;
  if (type.is_bytes()) return add_bytes(column, factors, sums);
  if (type.is_nested()) return add_nested(column, factors, sums);
  if (type.kind == Kind::float32) return add_floats<float>(column, factors, sums);
  if (type.kind == Kind::float64) return add_floats<double>(column, factors, sums);
  if (type.width() <= kWordBytes) return add_fixed<1>(column, factors, sums);
  add_fixed<kShortWords>(column, factors, sums);
}

}  // namespace

std::uint64_t random_seed() { return std::stoull(random_id(), nullptr, 16); }

std::vector<UInt128> hash_rows(std::span<const Column> columns, std::size_t rows,
                               std::uint64_t seed) {
  std::vector<UInt128> sums(rows);
  if (rows == 0) return sums;
  for (std::size_t at = 0; at < columns.size(); ++at) {
    add_column(columns[at], Factors(seed, at), sums);
  }
  for (UInt128& sum : sums) sum = scrambled(&sum, sizeof sum, seed);
  return sums;
}

}  // namespace dray::verifying
