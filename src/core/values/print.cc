#include <algorithm>
#include <limits>

#include "core/values/civil.h"
#include "core/values/digits.h"
#include "core/values/json.h"
#include "core/values/number.h"
#include "core/values/zone.h"
#include "dray/error.h"
#include "dray/values.h"

namespace dray {
namespace values {
namespace {

// `write` takes the place to write and a T, and returns the end of what it wrote.
template <class T, class Write>
Column print_each(const Column& column, Write write) {
  constexpr std::size_t kRowsAtOnce = 128;
  const char* values = column.values.data();
  const bool has_nulls = column.has_nulls();
  Bytes text(column.rows * std::min<std::size_t>(3 * sizeof(T), 24));
  Bytes offsets;
  char* offset = store(offsets.extend((column.rows + 1) * sizeof(std::int32_t)), std::int32_t{0});
  for (std::size_t row = 0; row < column.rows;) {
    const std::size_t end = std::min(row + kRowsAtOnce, column.rows);
    char* out = text.room((end - row) * kLongestValue);
    const char* start = text.data();
    for (; row < end; ++row) {
      if (!has_nulls || !column.is_null(row)) out = write(out, load<T>(values + row * sizeof(T)));
      offset = store(offset, static_cast<std::int32_t>(out - start));
    }
    text.resize(out - start);
  }
  if (text.size() > std::numeric_limits<std::int32_t>::max()) {
    throw Error(Code::limit, "", "one batch of a column holds more than 2 GiB");
  }
  return {Type{}, column.rows, column.validity, offsets.finish(), text.finish()};
}

template <class T>
Column print_integers(const Column& column) {
  return print_each<T>(column, [](char* out, T value) {
    if constexpr (std::is_signed_v<T>) {
      const std::uint64_t magnitude = write_sign(out, value);
      return write_unsigned(out, magnitude);
    } else {
      return write_unsigned(out, value);
    }
  });
}

template <class Float>
Column print_floats(const Column& column, char point) {
  return print_each<Float>(column, [point](char* out, Float value) {
    char* end = write_float(out, value);
    if (point != '.') std::replace(out, end, '.', point);
    return end;
  });
}

char* write_short_decimal(char* out, std::int64_t unscaled, std::size_t scale, char point) {
  const std::uint64_t magnitude = write_sign(out, unscaled);
  if (scale == 0) return write_unsigned(out, magnitude);
  if (magnitude < 100'000'000 && scale < 8) {
    const std::uint64_t digits = split_digits(magnitude);
    const std::size_t whole = 8 - scale;
    const std::size_t zeros = std::min<std::size_t>(std::countr_zero(digits) / 8, whole - 1);
    store(out, (digits | kZeros) >> (8 * zeros));
    out += whole - zeros;
    *out++ = point;
    store(out, (digits | kZeros) >> (8 * whole));
    return out + scale;
  }
  out = write_unsigned(out, magnitude / kPowersOfTen[scale]);
  *out++ = point;
  return write_digits(out, magnitude % kPowersOfTen[scale], scale);
}

template <std::size_t Words>
Column print_decimals(const Column& column, char point) {
  using Value = std::array<std::int64_t, Words>;
  const std::size_t scale = column.type.scale;
  return print_each<Value>(column, [=](char* out, const Value& value) {
    const auto is_sign = [&](std::int64_t word) { return word == value[0] >> 63; };
    if (scale <= kWordDigits && std::all_of(value.begin() + 1, value.end(), is_sign)) {
      return write_short_decimal(out, value[0], scale, point);
    }
    const Wide wide = Wide::of(reinterpret_cast<const char*>(value.data()), sizeof value);
    return write_decimal(out, wide, scale, point);
  });
}

// Three numbers below 100, in the places of the pattern's pairs of zeros: "00:00:00".
char* write_pairs(char* out, const char* pattern, std::uint64_t first, std::uint64_t second,
                  std::uint64_t third) {
  const std::uint64_t pairs = first | second << 24 | third << 48;
  const std::uint64_t tens = (pairs * 103) >> 10 & 0x000F00000F00000F;
  return store(out, load<std::uint64_t>(pattern) | tens | (pairs - tens * 10) << 8);
}

char* write_date(char* out, const CivilTime& civil) {
  const std::uint32_t year = std::abs(civil.year);
  if (civil.year < 0 || year > 9999) [[unlikely]] {
    *out++ = civil.year < 0 ? '-' : '+';
    if (year > 9999) out = write_unsigned(out, year / 10'000);
  }
  write_pairs(out, "00-00-00", year / 100 % 100, 0, 0);
  return write_pairs(out + 2, "00-00-00", year % 100, civil.month, civil.day);
}

char* write_fraction(char* out, int nanos) {
  if (nanos == 0) return out;
  *out++ = '.';
  out = write_digits(out, nanos, 9);
  while (out[-1] == '0') --out;
  return out;
}

char* write_timestamp(char* out, const CivilTime& civil) {
  out = write_date(out, civil);
  *out++ = ' ';
  out = write_pairs(out, "00:00:00", civil.hour, civil.minute, civil.second);
  return write_fraction(out, civil.nanosecond);
}

// Seconds appear only in the local mean times that came before standard zones.
char* write_offset(char* out, int offset) {
  *out++ = offset < 0 ? '-' : '+';
  offset = std::abs(offset);
  out = write_pairs(out, "00:00:00", offset / 3600, offset / 60 % 60, offset % 60);
  return offset % 60 == 0 ? out - 3 : out;
}

Column print_timestamps(const Column& column, const Spelling& spelling) {
  const Type& type = column.type;
  const Zone zone(type.instant ? spelling.time_zone : "");
  return print_each<std::int64_t>(column, [&](char* out, std::int64_t ticks) {
    if (is_zero_date(ticks, type)) return write_timestamp(out, civil_of_timestamp(ticks, type));
    Seconds seconds = seconds_of_ticks(ticks, type);
    const int offset = zone.offset_at(seconds.whole);
    seconds.whole += offset;
    out = write_timestamp(out, civil_of_seconds(seconds));
    return type.instant ? write_offset(out, offset) : out;
  });
}

Column print_clocks(const Column& column) {
  const bool nanos = column.type.ticks_per_second() == kNanos;
  return print_each<std::int64_t>(column, [nanos](char* out, std::int64_t value) {
    const std::uint64_t ticks = write_sign(out, value);
    const std::uint64_t seconds = nanos ? ticks / kNanos : ticks / kMicros;
    const std::uint64_t hours = seconds / 3600;
    if (hours >= 100) out = write_unsigned(out, hours / 100);
    out = write_pairs(out, "00:00:00", hours % 100, seconds / 60 % 60, seconds % 60);
    return write_fraction(out, static_cast<int>(nanos ? ticks % kNanos : ticks % kMicros * 1000));
  });
}

Column print(const Column& column, const Spelling& spelling) {
  static constexpr std::array kIntegers = {
      print_integers<std::int8_t>,   print_integers<std::int16_t>, print_integers<std::int32_t>,
      print_integers<std::int64_t>,  print_integers<std::uint8_t>, print_integers<std::uint16_t>,
      print_integers<std::uint32_t>, print_integers<std::uint64_t>};
  static constexpr std::array kDecimals = {print_decimals<1>, print_decimals<2>, print_decimals<4>};
  const Type& type = column.type;
  switch (type.kind) {
    case Kind::boolean:
      return print_each<std::uint8_t>(column, [](char* out, std::uint8_t value) {
        std::memcpy(out, value != 0 ? "true" : "false", 5);
        return out + (value != 0 ? 4 : 5);
      });
    case Kind::float32:
      return print_floats<float>(column, spelling.decimal_separator);
    case Kind::float64:
      return print_floats<double>(column, spelling.decimal_separator);
    case Kind::decimal:
      return kDecimals.at(std::countr_zero(type.width() / 8))(column, spelling.decimal_separator);
    case Kind::date:
      return print_each<std::int32_t>(column, [&](char* out, std::int32_t days) {
        return write_date(out, type.zero_dates ? civil_of_date(days, type) : civil_of_days(days));
      });
    case Kind::timestamp:
      return print_timestamps(column, spelling);
    case Kind::time:
    case Kind::duration:
      return print_clocks(column);
    default:
      return kIntegers.at(static_cast<int>(type.kind) - static_cast<int>(Kind::int8))(column);
  }
}

}  // namespace
}  // namespace values

Column to_text(const Column& column, const Spelling& spelling) {
  if (column.type.is_bytes()) return column;
  if (!column.type.is_nested()) return values::print(column, spelling);
  return values::write_json(column, Type{}, true);
}

std::string text_of(const Column& column, std::size_t row) {
  if (column.is_null(row)) return "NULL";
  const RowList one = {static_cast<std::uint32_t>(row)};
  return std::string(to_text(take(column, one)).text(0));
}

}  // namespace dray
