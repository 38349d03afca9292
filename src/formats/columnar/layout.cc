#include "formats/columnar/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>

#include "dray/error.h"
#include "dray/source.h"
#include "dray/values.h"
#include "formats/columnar/clock.h"
#include "formats/columnar/timestamps.h"

namespace dray::columnar {
namespace {

using values::kSecondsPerDay;

// A column of `type` whose values `read` gives by row; it gives nothing for one that does not fit.
template <class T, class Read, class Describe>
Column map_values(const Column& stored, const Type& type, std::vector<Fault>& faults, Read read,
                  Describe describe) {
  Bytes values;
  char* out = values.extend(stored.rows * sizeof(T));
  for (std::size_t row = 0; row < stored.rows; ++row) {
    const std::optional<T> value = stored.is_null(row) ? T{} : read(row);
    if (!value) [[unlikely]] {
      faults.push_back(
          {.row = row, .reason = fmt::format("{} is not a {}", describe(row), name_of(type))});
    }
    out = store(out, value.value_or(T{}));
  }
  return {
      .type = type, .rows = stored.rows, .validity = stored.validity, .values = values.finish()};
}

template <class T, class Wide>
std::optional<T> narrowed(Wide value) {
  if (static_cast<T>(value) != value) return std::nullopt;
  return static_cast<T>(value);
}

std::int64_t integer_at(const Column& stored, std::size_t row) {
  return stored.type.kind == Kind::int32 ? stored.value<std::int32_t>(row)
                                         : stored.value<std::int64_t>(row);
}

// Parquet keeps short integers in 32 bits.
template <class T>
Column short_integers(const Column& stored, const Type& type, std::vector<Fault>& faults) {
  const auto number = [&](std::size_t row) { return stored.value<std::int32_t>(row); };
  return map_values<T>(
      stored, type, faults, [&](std::size_t row) { return narrowed<T>(number(row)); }, number);
}

struct Int256 {
  UInt128 low = 0;
  UInt128 high = 0;

  static Int256 of(Int128 value) {
    return {static_cast<UInt128>(value), value < 0 ? ~UInt128{0} : 0};
  }
  Int256 operator+(const Int256& other) const {
    const UInt128 sum = low + other.low;
    return {sum, high + other.high + (sum < low ? 1 : 0)};
  }
  bool magnitude_below(const Int256& limit) const {
    const Int256 size = static_cast<Int128>(high) < 0 ? Int256{~low, ~high} + of(1) : *this;
    return size.high != limit.high ? size.high < limit.high : size.low < limit.low;
  }
};

Int256 power_of_ten(int digits) {
  Int256 power = Int256::of(1);
  for (int i = 0; i < digits; ++i) {
    const Int256 twice = power + power;
    const Int256 five_times = twice + twice + power;
    power = five_times + five_times;
  }
  return power;
}

std::optional<Int256> from_big_endian(std::string_view bytes) {
  if (bytes.empty()) return std::nullopt;
  if (bytes.size() <= 8) {
    const auto top = __builtin_bswap64(load<std::uint64_t>(bytes.data()));
    return Int256::of(static_cast<std::int64_t>(top) >> (64 - 8 * bytes.size()));
  }
  std::array<char, sizeof(Int256)> little{};
  const char sign = static_cast<char>(static_cast<signed char>(bytes[0]) >> 7);
  while (bytes.size() > little.size() && bytes[0] == sign && (bytes[1] & 0x80) == (sign & 0x80)) {
    bytes.remove_prefix(1);
  }
  if (bytes.size() > little.size()) return std::nullopt;
  little.fill(sign);
  std::ranges::reverse_copy(bytes, little.begin());
  return load<Int256>(little.data());
}

template <class T>
Column decimals(const Column& stored, const Type& type, std::vector<Fault>& faults) {
  const Int256 limit = power_of_ten(type.precision);
  const std::size_t width = stored.type.width();
  const auto read = [&](std::size_t row) -> std::optional<T> {
    const std::optional<Int256> value = width == 0    ? from_big_endian(stored.text(row))
                                        : width <= 8  ? Int256::of(integer_at(stored, row))
                                        : width == 16 ? Int256::of(stored.value<Int128>(row))
                                                      : stored.value<Int256>(row);
    if (!value || !value->magnitude_below(limit)) return std::nullopt;
    return load<T>(reinterpret_cast<const char*>(&*value));
  };
  return map_values<T>(stored, type, faults, read,
                       [](std::size_t) { return "a number with too many digits"; });
}

Column dates(const Column& stored, const Layout& layout, std::vector<Fault>& faults) {
  const auto read = [&](std::size_t row) {
    const auto ticks = stored.value<std::int64_t>(row);
    return ticks % layout.ticks == 0 ? narrowed<std::int32_t>(ticks / layout.ticks) : std::nullopt;
  };
  return map_values<std::int32_t>(stored, layout.type, faults, read, [&](std::size_t row) {
    return fmt::format("{} ms after 1970", stored.value<std::int64_t>(row));
  });
}

Column corrected_dates(const Column& stored, const Clock& clock, std::vector<Fault>& faults) {
  const auto read = [&](std::size_t row) {
    std::int64_t days = stored.value<std::int32_t>(row);
    if (const Clock::Flaw flaw = clock.correct_date(days); flaw != Clock::Flaw::none) {
      faults.push_back(Clock::fault_of(flaw, row, days * kSecondsPerDay));
    }
    return static_cast<std::int32_t>(days);
  };
  return map_values<std::int32_t>(stored, {.kind = Kind::date}, faults, read, read);
}

Column times(const Column& stored, const Layout& layout, std::vector<Fault>& faults) {
  const Type& type = layout.type;
  const std::int64_t factor = type.ticks_per_second() / layout.ticks;
  const std::int64_t day = kSecondsPerDay * type.ticks_per_second();
  const auto read = [&](std::size_t row) -> std::optional<std::int64_t> {
    std::int64_t ticks = 0;
    if (__builtin_mul_overflow(integer_at(stored, row), factor, &ticks)) return std::nullopt;
    if (type.kind == Kind::time && (ticks < 0 || ticks >= day)) return std::nullopt;
    if (type.scale == 0 && ticks % 1'000'000 != 0) return std::nullopt;
    return ticks;
  };
  return map_values<std::int64_t>(stored, type, faults, read, [&](std::size_t row) {
    return fmt::format("{}/{} s", integer_at(stored, row), layout.ticks);
  });
}

template <class Read>
Column map_stamps(const Column& stored, const Layout& layout, std::vector<Fault>& faults,
                  Read read) {
  std::vector<Stamp> stamps(stored.rows);
  for (std::size_t row = 0; row < stored.rows; ++row) {
    if (!stored.is_null(row)) stamps[row] = read(row);
  }
  return timestamps(stored, stamps, layout, layout.clock.get(), faults);
}

Column corrected_timestamps(const Column& stored, const Layout& layout,
                            std::vector<Fault>& faults) {
  return map_stamps(stored, layout, faults, [&](std::size_t row) {
    return values::seconds_of_ticks(stored.value<std::int64_t>(row), layout.type);
  });
}

// INT96 is the nanosecond of the day, then the Julian day.
Column int96_timestamps(const Column& stored, const Layout& layout, std::vector<Fault>& faults) {
  const Type microseconds = Type::temporal(Kind::timestamp, 6);
  return map_stamps(stored, layout, faults, [&](std::size_t row) {
    const char* bytes = stored.text(row).data();
    const std::int64_t day = load<std::int32_t>(bytes + 8) - kJulianDayOf1970;
    const Stamp stamp = stamp_of(day * kSecondsPerDay, load<std::int64_t>(bytes));
    if (layout.form != Layout::Form::spark_int96 || stamp.nanos % 1000 != 0) return stamp;
    // Spark counts microseconds from the first Julian day, which wrap around in its last years.
    const Int128 ticks = Int128{stamp.whole} * values::kMicros + stamp.nanos / 1000;
    return values::seconds_of_ticks(static_cast<std::int64_t>(ticks), microseconds);
  });
}

float from_half(std::uint16_t bits) {
  const int exponent = bits >> 10 & 0x1F;
  const auto fraction = static_cast<float>(bits & 0x3FF);
  float size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 0x1F) size = fraction == 0 ? HUGE_VALF : std::numeric_limits<float>::quiet_NaN();
  return bits >> 15 != 0 ? -size : size;
}

Column half_floats(const Column& stored, const Type& type, std::vector<Fault>& faults) {
  const auto read = [&](std::size_t row) {
    return from_half(stored.type.is_bytes() ? load<std::uint16_t>(stored.text(row).data())
                                            : stored.value<std::uint16_t>(row));
  };
  return map_values<float>(stored, type, faults, read, read);
}

Column uuids(const Column& stored, const Type& type) {
  ColumnBuilder out(type);
  for (std::size_t row = 0; row < stored.rows; ++row) {
    if (stored.is_null(row)) {
      out.append_null();
      continue;
    }
    const char* bytes = stored.text(row).data();
    const std::uint64_t high = __builtin_bswap64(load<std::uint64_t>(bytes));
    const std::uint64_t low = __builtin_bswap64(load<std::uint64_t>(bytes + 8));
    std::array<char, 36> text{};
    fmt::format_to(text.data(), "{:08x}-{:04x}-{:04x}-{:04x}-{:012x}", high >> 32,
                   high >> 16 & 0xFFFF, high & 0xFFFF, low >> 48, low & 0xFFFF'FFFF'FFFF);
    out.append_bytes({text.data(), text.size()});
  }
  return out.finish();
}

Column nulls(std::size_t rows, const Type& type) {
  ColumnBuilder out(type);
  for (std::size_t row = 0; row < rows; ++row) out.append_null();
  return out.finish();
}

// Files are not trusted to hold UTF-8 or JSON where they say so.
Column checked_text(Column stored, const Layout& layout, std::vector<Fault>& faults) {
  stored.type = {.kind = Kind::line};
  std::vector<Fault> found;
  Column text = convert(stored, layout.type, found);
  if (layout.doubt && !found.empty()) {
    if (!layout.doubt->surveying) throw Restart();
    layout.doubt->found |= Doubt::kNotText;
  }
  for (Fault& fault : found) {
    fault.reason = dray::quoted(stored.text(fault.row)) + " " + fault.reason;
    fault.hint.clear();
    faults.push_back(std::move(fault));
  }
  return text;
}

Column refine_plain(Column stored, const Layout& layout, std::vector<Fault>& faults) {
  const Type& type = layout.type;
  const bool same_width = stored.type.width() == type.width();
  switch (type.kind) {
    case Kind::int8:
      if (same_width) break;
      return short_integers<std::int8_t>(stored, type, faults);
    case Kind::int16:
      if (same_width) break;
      return short_integers<std::int16_t>(stored, type, faults);
    case Kind::uint8:
      if (same_width) break;
      return short_integers<std::uint8_t>(stored, type, faults);
    case Kind::uint16:
      if (same_width) break;
      return short_integers<std::uint16_t>(stored, type, faults);
    case Kind::decimal:
      if (type.width() == 8) return decimals<std::int64_t>(stored, type, faults);
      if (type.width() == 16) return decimals<Int128>(stored, type, faults);
      return decimals<Int256>(stored, type, faults);
    case Kind::date:
      if (same_width) break;
      return dates(stored, layout, faults);
    case Kind::duration:
    case Kind::timestamp:
      if (same_width && layout.ticks == type.ticks_per_second() && type.scale != 0) break;
      [[fallthrough]];
    case Kind::time:
      if (stored.type.is_bytes()) return checked_text(std::move(stored), layout, faults);
      return times(stored, layout, faults);
    case Kind::string:
    case Kind::json:
      return checked_text(std::move(stored), layout, faults);
    default:
      break;
  }
  stored.type = type;
  return stored;
}

}  // namespace

Column refine(Column stored, const Layout& layout, std::vector<Fault>& faults) {
  switch (layout.form) {
    case Layout::Form::nothing:
      return nulls(stored.rows, layout.type);
    case Layout::Form::half_float:
      return half_floats(stored, layout.type, faults);
    case Layout::Form::uuid:
      return uuids(stored, layout.type);
    case Layout::Form::int96:
    case Layout::Form::spark_int96:
      return int96_timestamps(stored, layout, faults);
    default:
      break;
  }
  Column column = refine_plain(std::move(stored), layout, faults);
  if (!layout.clock) return column;
  return layout.type.kind == Kind::date ? corrected_dates(column, *layout.clock, faults)
                                        : corrected_timestamps(column, layout, faults);
}

void adopt_children(Layout& layout) {
  Schema& members = layout.type.children;
  members.resize(layout.children.size());
  if (layout.type.kind == Kind::list) members[0].name = "item";
  if (layout.type.kind == Kind::map) {
    Schema& entry = layout.children[0].type.children;
    entry[0].name = "key";
    entry[0].nullable = false;
    entry[1].name = "value";
    members[0] = {.name = "entries", .nullable = false};
  }
  for (std::size_t i = 0; i < members.size(); ++i) members[i].type = layout.children[i].type;
}

void check_keys(const Column& entries, std::vector<Fault>& faults) {
  const Column& keys = entries.children[0];
  for (std::size_t row = 0; keys.has_nulls() && row < keys.rows; ++row) {
    if (keys.is_null(row)) faults.push_back({.row = row, .reason = "a map has a NULL key"});
  }
}

void blame_lists(const Column& list, std::vector<Fault>& faults, std::size_t first) {
  const std::span ends(list.offsets.as<std::int32_t>() + 1, list.rows);
  for (Fault& fault : std::span(faults).subspan(first)) {
    const auto element = static_cast<std::int32_t>(fault.row);
    fault.row = static_cast<std::size_t>(std::ranges::upper_bound(ends, element) - ends.begin());
  }
}

}  // namespace dray::columnar
