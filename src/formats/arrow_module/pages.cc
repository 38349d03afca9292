#include "formats/arrow_module/pages.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <limits>

#include "core/values/civil.h"
#include "dray/error.h"
#include "formats/arrow_module/dictionary.h"

namespace dray::columnar {
namespace {

// Small enough for a page and its compressed form to stay in the second-level cache.
constexpr std::size_t kPageBytes = std::size_t{192} << 10;
// Longer bounds are left out, as the footer is held in memory.
constexpr std::size_t kMaxBoundBytes = 256;

// These numbers are those of parquet.thrift.
enum PageType : std::uint8_t { kDataPage = 0, kDictionaryPage = 2 };
enum Encoding : std::uint8_t { kPlain = 0, kPlainDictionary = 2, kRuns = 3 };

// In Thrift's compact protocol, a field begins with the step from the last field's number and its
// type. These are i32 fields with consecutive numbers.
void append_fields(Bytes& out, std::initializer_list<std::int32_t> values) {
  for (const std::int32_t value : values) {
    out.append_value(std::uint8_t{0x15});
    append_varint(out,
                  static_cast<std::uint32_t>(value) << 1 ^ static_cast<std::uint32_t>(value >> 31));
  }
}

void begin_struct(Bytes& out, int step) {
  out.append_value(static_cast<std::uint8_t>(step << 4 | 0xC));
}

std::int32_t page_count(std::size_t count) {
  if (count > std::numeric_limits<std::int32_t>::max()) {
    throw Error(Code::limit, "", "one page of a Parquet column would pass 2 GiB");
  }
  return static_cast<std::int32_t>(count);
}

// A text's first eight bytes as a number that sorts as they do.
std::uint64_t prefix_of(std::string_view text) {
  const std::uint64_t bytes = __builtin_bswap64(load<std::uint64_t>(text.data()));
  return text.size() >= 8 ? bytes : bytes & ~(~std::uint64_t{0} >> (8 * text.size()));
}

std::optional<std::array<std::string_view, 2>> bounds_of(std::span<const std::string_view> values) {
  std::string_view min = values[0];
  std::string_view max = min;
  std::uint64_t low = prefix_of(min);
  std::uint64_t high = low;
  for (const std::string_view value : values) {
    const std::uint64_t prefix = prefix_of(value);
    if (prefix <= low && value < min) {
      min = value;
      low = prefix;
    }
    if (prefix >= high && value > max) {
      max = value;
      high = prefix;
    }
  }
  if (std::max(min.size(), max.size()) > kMaxBoundBytes) return std::nullopt;
  return {{min, max}};
}

template <class T>
std::optional<std::array<T, 2>> bounds_of(std::span<const T> values) {
  T min = values[0];
  T max = min;
  for (const T value : values) {
    // Readers disagree on where NaN sorts, and would skip row groups that hold one.
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(value)) return std::nullopt;
    }
    min = std::min(min, value);
    max = std::max(max, value);
  }
  if constexpr (std::is_floating_point_v<T>) {
    if (min == 0) min = -T{0};
    if (max == 0) max = T{0};
  }
  return {{min, max}};
}

template <class T>
void append_big_endian(Bytes& out, std::span<const T> values, std::size_t length) {
  char* next = out.extend(values.size() * length);
  for (const T value : values) {
    if constexpr (sizeof(T) == 8) {
      store(next, __builtin_bswap64(static_cast<std::uint64_t>(value) << (64 - 8 * length)));
    } else {
      const UInt128 top = static_cast<UInt128>(value) << (128 - 8 * length);
      store(store(next, __builtin_bswap64(static_cast<std::uint64_t>(top >> 64))),
            __builtin_bswap64(static_cast<std::uint64_t>(top)));
    }
    next += length;
  }
}

Int96 int96_of(values::Seconds time) {
  const auto nanos = static_cast<std::uint64_t>(
      values::floor_remainder(time.whole, values::kSecondsPerDay) * values::kNanos + time.nanos);
  const std::int64_t day = values::floor_divide(time.whole, values::kSecondsPerDay);
  return {static_cast<std::uint32_t>(nanos), static_cast<std::uint32_t>(nanos >> 32),
          static_cast<std::uint32_t>(day + kJulianDayOf1970)};
}

}  // namespace

Chunk ChunkEncoder::encode(std::span<const LeafPart> parts, std::size_t fixed_length) {
  parts_ = parts;
  fixed_length_ = fixed_length;
  const Type& type = parts[0].values.type;
  // clang-format off
  switch (type.kind) {
    case Kind::boolean: encode_fixed<bool, std::uint8_t>(); break;
    case Kind::int8:    encode_fixed<std::int32_t, std::int8_t>(); break;
    case Kind::int16:   encode_fixed<std::int32_t, std::int16_t>(); break;
    case Kind::uint8:   encode_fixed<std::int32_t, std::uint8_t>(); break;
    case Kind::uint16:  encode_fixed<std::int32_t, std::uint16_t>(); break;
    case Kind::date:
    case Kind::int32:   encode_fixed<std::int32_t>(); break;
    case Kind::uint32:  encode_fixed<std::uint32_t>(); break;
    case Kind::int64:   encode_fixed<std::int64_t>(); break;
    case Kind::uint64:  encode_fixed<std::uint64_t>(); break;
    case Kind::float32: encode_fixed<float>(); break;
    case Kind::float64: encode_fixed<double>(); break;
    // clang-format on
    case Kind::decimal:
      type.width() == 8 ? encode_fixed<std::int64_t>() : encode_fixed<Int128>();
      break;
    case Kind::timestamp:
      if (fixed_length == sizeof(Int96)) {
        encode_fixed<Int96, std::int64_t>(
            [&](std::int64_t ticks) { return int96_of(values::seconds_of_ticks(ticks, type)); });
        break;
      }
      [[fallthrough]];
    case Kind::time:
    case Kind::duration:
      // Parquet has no unit above the millisecond.
      with_unit(std::max(unit_digits(type), 3), [&](auto to_unit) {
        type.kind == Kind::time&& type.scale <= 3
            ? encode_fixed<std::int32_t, std::int64_t>(to_unit)
            : encode_fixed<std::int64_t, std::int64_t>(to_unit);
      });
      break;
    default:
      encode_values(gather<std::string_view>(
          [](const Column& column, std::size_t row) { return column.text(row); }));
  }
  return std::exchange(chunk_, {});
}

template <class Stored, class Ours, class Convert>
void ChunkEncoder::encode_fixed(Convert convert) {
  encode_values(gather<Stored>([&](const Column& column, std::size_t row) {
    return static_cast<Stored>(convert(column.value<Ours>(row)));
  }));
}

template <class Stored, class Ours>
void ChunkEncoder::encode_fixed() {
  encode_fixed<Stored, Ours>(std::identity());
}

// The values that are not NULL, from all parts.
template <class T, class Read>
std::span<const T> ChunkEncoder::gather(Read read) {
  gathered_.clear();
  starts_.assign(1, 0);
  for (const LeafPart& part : parts_) {
    const Column& column = part.values;
    const std::size_t rows = column.rows;
    T* const out = reinterpret_cast<T*>(gathered_.room(rows * sizeof(T)));
    std::size_t count = 0;
    if (column.has_nulls()) {
      const auto* valid = column.validity.as<std::uint8_t>();
      for (std::size_t row = 0; row < rows; ++row) {
        out[count] = read(column, row);
        count += valid[row / 8] >> (row % 8) & 1;
      }
    } else {
      for (; count < rows; ++count) out[count] = read(column, count);
    }
    gathered_.resize(gathered_.size() + count * sizeof(T));
    starts_.push_back(starts_.back() + count);
    chunk_.slots += static_cast<std::int64_t>(part.slots);
    chunk_.nulls += static_cast<std::int64_t>(part.slots - count);
  }
  return {reinterpret_cast<const T*>(gathered_.data()), starts_.back()};
}

template <class T>
void ChunkEncoder::encode_values(std::span<const T> values) {
  if constexpr (!std::is_same_v<T, bool>) {
    Dictionary<T> dictionary;
    auto* indices = reinterpret_cast<std::uint32_t*>(indices_.room(values.size() * 4));
    if (dictionary.build(values, indices)) {
      const std::span<const T> entries = dictionary.entries();
      set_range(entries);
      append_plain(entries);
      chunk_.has_dictionary = true;
      finish_page(entries.size(), true);
      const int width = std::max(1, static_cast<int>(std::bit_width(entries.size() - 1)));
      write_data_pages(2, [&](std::size_t first, std::size_t count) {
        page_.append_value(static_cast<std::uint8_t>(width));
        append_runs(page_, {indices + first, count}, width);
      });
      return;
    }
  }
  set_range(values);
  write_data_pages(
      std::is_same_v<T, std::string_view> ? 0 : sizeof(T),
      [&](std::size_t first, std::size_t count) { append_plain(values.subspan(first, count)); });
}

template <class T>
void ChunkEncoder::append_plain(std::span<const T> values) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    std::size_t size = 0;
    for (const std::string_view text : values) size += sizeof(std::uint32_t) + text.size();
    char* out = page_.extend(size);
    for (const std::string_view text : values) {
      out = store(out, static_cast<std::uint32_t>(text.size()));
      out = copy_padded(out, text.data(), text.size());
    }
  } else if constexpr (std::is_same_v<T, bool>) {
    for (std::size_t first = 0; first < values.size(); first += 8) {
      unsigned bits = 0;
      for (std::size_t i = first; i < std::min(first + 8, values.size()); ++i) {
        bits |= static_cast<unsigned>(values[i]) << (i - first);
      }
      page_.append_value(static_cast<std::uint8_t>(bits));
    }
  } else {
    if constexpr (std::is_same_v<T, std::int64_t> || std::is_same_v<T, Int128>) {
      if (fixed_length_ > 0) return append_big_endian(page_, values, fixed_length_);
    }
    page_.append({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  }
}

template <class T>
void ChunkEncoder::set_range(std::span<const T> values) {
  // Parquet gives INT96 no order.
  if (values.empty() || std::is_same_v<T, Int96>) return;
  const auto bounds = bounds_of(values);
  if (!bounds) return;
  const auto plain = [&](const T& bound) {
    append_plain(std::span(&bound, 1));
    std::string bytes(page_.view().substr(std::is_same_v<T, std::string_view> ? 4 : 0));
    page_.clear();
    return bytes;
  };
  chunk_.range = {plain((*bounds)[0]), plain((*bounds)[1])};
}

// A page holds whole parts, and so whole rows. A `value_bytes` of 0 stands for their own size.
template <class Append>
void ChunkEncoder::write_data_pages(std::size_t value_bytes, Append append) {
  for (std::size_t first = 0, end = 0; first < parts_.size(); first = end) {
    std::size_t slots = 0;
    for (std::size_t bytes = 0; end < parts_.size() && bytes < kPageBytes; ++end) {
      const LeafPart& part = parts_[end];
      bytes += value_bytes == 0 ? part.values.bytes() : part.slots * value_bytes;
      slots += part.slots;
    }
    append_levels(parts_.subspan(first, end - first), &LeafPart::repetition);
    append_levels(parts_.subspan(first, end - first), &LeafPart::definition);
    append(starts_[first], starts_[end] - starts_[first]);
    finish_page(slots, false);
  }
}

void ChunkEncoder::append_levels(std::span<const LeafPart> parts, Buffer LeafPart::* levels) {
  std::size_t size = 0;
  for (const LeafPart& part : parts) size += (part.*levels).size();
  if (size == 0) return;
  page_.append_value(page_count(size));
  for (const LeafPart& part : parts) page_.append((part.*levels).view());
}

// PageHeader {1: type, 2: size, 3: compressed size, 4: CRC-32,
//             5: {1: values, 2: their encoding, 3 and 4: that of the levels} for data, or
//             7: {1: values, 2: their encoding} for a dictionary}
void ChunkEncoder::finish_page(std::size_t values, bool is_dictionary) {
  compressed_.clear();
  if (compress_) compress_(page_.view(), compressed_);
  const std::string_view body = compress_ ? compressed_.view() : page_.view();
  const std::uint32_t checksum =
      crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(body.data()), body.size());

  Bytes out(body.size() + kPadding);
  append_fields(out, {is_dictionary ? kDictionaryPage : kDataPage, page_count(page_.size()),
                      page_count(body.size()), static_cast<std::int32_t>(checksum)});
  begin_struct(out, is_dictionary ? 3 : 1);
  append_fields(out, {page_count(values), chunk_.has_dictionary ? kPlainDictionary : kPlain});
  if (!is_dictionary) append_fields(out, {kRuns, kRuns});
  out.append_value(std::uint16_t{0});  // Ends both structs.
  chunk_.uncompressed_bytes += static_cast<std::int64_t>(out.size() + page_.size());
  out.append(body);
  chunk_.pages.push_back(out.finish());
  page_.clear();
}

}  // namespace dray::columnar
