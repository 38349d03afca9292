#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dray {

__extension__ using Int128 = __int128;
__extension__ using UInt128 = unsigned __int128;

enum class Kind : std::uint8_t {
  boolean,  // One byte, 0 or 1.
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float32,
  float64,
  decimal,    // Unscaled two's complement: 8 bytes to 18 digits, 16 to 38, 32 to 76.
  date,       // int32 days since 1970.
  time,       // int64 ticks since midnight.
  duration,   // int64 ticks, signed: MySQL's TIME.
  timestamp,  // int64 ticks since 1970.
  string,     // Valid UTF-8.
  untyped,    // Valid UTF-8 from a text file, which takes the type of its target.
  line,       // Text whose bytes need not be UTF-8.
  json,       // A JSON document.
  binary,
  list,    // One child.
  map,     // One child: a record of key and value.
  record,  // A child per member.
};

// How text spells values. The defaults read ISO dates, and numbers with a point, in UTC.
struct Spelling {
  std::string time_zone;    // Of timestamps that name none: a tz name or an offset.
  std::string date_format;  // As for strptime.
  char decimal_separator = '.';

  bool operator==(const Spelling&) const = default;
};

struct Field;

struct Type {
  Kind kind = Kind::string;
  std::uint8_t precision = 0;  // Of a decimal.
  std::uint8_t scale = 0;      // Digits after the point, of a decimal or of seconds (0 to 9).
  bool instant = false;        // A timestamp that is a moment in UTC, not a wall-clock reading.
  bool zero_dates = false;     // A date or timestamp that may be 0000-00-00: see calendar.h.
  Spelling spelling;           // Of untyped text.
  std::vector<Field> children;
  bool only_null = false;  // A string that stands for a type without values: a NullWritable.
  // JSON that only holds values of several kinds together. On its way to a text column a string
  // loses its quotes, and null becomes NULL.
  bool variant = false;

  static Type decimal(int precision, int scale);
  static Type temporal(Kind kind, int scale);

  bool is_integer() const { return kind >= Kind::int8 && kind <= Kind::uint64; }
  bool is_unsigned() const { return kind >= Kind::uint8 && kind <= Kind::uint64; }
  bool is_bytes() const { return kind >= Kind::string && kind <= Kind::binary; }
  bool is_nested() const { return kind >= Kind::list; }
  // Bytes per value; 0 for bytes and nested types.
  std::size_t width() const;
  // Ticks are microseconds, or nanoseconds where the scale needs them.
  std::int64_t ticks_per_second() const { return scale <= 6 ? 1'000'000 : 1'000'000'000; }

  bool operator==(const Type& other) const;
};

struct Field {
  std::string name;
  Type type;
  bool nullable = true;

  bool operator==(const Field&) const = default;
};

using Schema = std::vector<Field>;

// The SQL name: "BIGINT", "DECIMAL(12,2)".
std::string name_of(const Type& type);

std::vector<std::string> names_of(const Schema& schema);

// Column names match whatever their letter case.
bool same_name(std::string_view left, std::string_view right);
std::optional<std::size_t> find_field(const Schema& schema, std::string_view name);

// Reads the `columns` option: `id bigint, "a b", price decimal(10,2)`. A name without a type is
// Kind::untyped. Throws Code::usage.
Schema parse_columns(std::string_view text);

}  // namespace dray
