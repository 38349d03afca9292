#include <cmath>

#include "core/values/civil.h"
#include "core/values/json.h"
#include "core/values/json_reader.h"
#include "core/values/moment.h"
#include "core/values/number.h"
#include "core/values/parse.h"
#include "core/values/zone.h"
#include "dray/error.h"
#include "dray/values.h"

namespace dray {
namespace values {
namespace {

Column convert_exactly(const Column& column, const Type& type, Refusals& refusals);

Column retyped(Column column, const Type& type) {
  column.type = type;
  return column;
}

// `change` takes a row and a T to fill, whose first bytes become the value.
template <class T, class Change>
Column change_each(const Column& column, const Type& type, Refusals& refusals, Change change) {
  const std::size_t width = type.width();
  Bytes values;
  char* out = values.extend(column.rows * width);
  for (std::size_t row = 0; row < column.rows; ++row) {
    T value{};
    const Problem problem = column.is_null(row) ? Problem::none : change(row, value);
    if (problem != Problem::none) [[unlikely]] {
      refusals.push_back({row, problem});
    }
    store(out + row * width, value);
  }
  return {type, column.rows, column.validity, {}, values.finish()};
}

bool is_whole(const Type& type) { return type.kind == Kind::boolean || type.is_integer(); }
bool is_float(const Type& type) { return type.kind == Kind::float32 || type.kind == Kind::float64; }
bool is_moment(const Type& type) { return type.kind == Kind::date || type.kind == Kind::timestamp; }

bool fits_int128(const Type& type) {
  return is_whole(type) || (type.kind == Kind::decimal && type.width() <= sizeof(Int128));
}

// Reads any column that fits_int128(), or a date or timestamp.
class IntegerReader {
 public:
  explicit IntegerReader(const Column& column)
      : values_(column.values.data()),
        width_(column.type.width()),
        spare_bits_(64 - 8 * std::min(width_, sizeof(std::int64_t))),
        unsigned_(column.type.is_unsigned()) {}

  Int128 operator[](std::size_t row) const {
    if (width_ == sizeof(Int128)) return load<Int128>(values_ + row * width_);
    const std::uint64_t bits = load<std::uint64_t>(values_ + row * width_) << spare_bits_;
    if (unsigned_) return bits >> spare_bits_;
    return static_cast<std::int64_t>(bits) >> spare_bits_;
  }

 private:
  const char* values_;
  std::size_t width_;
  std::size_t spare_bits_;
  bool unsigned_;
};

Column rescale(const Column& column, const Type& type, Refusals& refusals) {
  const IntegerReader values(column);
  const Int128 factor = power_of_ten(std::max(type.scale - column.type.scale, 0));
  const Int128 divisor = power_of_ten(std::max(column.type.scale - type.scale, 0));
  const Int128 least = range_of(type).least / factor;
  const Int128 most = range_of(type).most / factor;
  return change_each<Int128>(column, type, refusals, [&](std::size_t row, Int128& out) {
    Int128 value = values[row];
    if (divisor != 1) {
      if (value % divisor != 0) return Problem::rounding;
      value /= divisor;
    }
    if (value < least || value > most) return Problem::range;
    out = value * factor;
    return Problem::none;
  });
}

double float_at(const Column& column, std::size_t row) {
  return column.type.kind == Kind::float32 ? column.value<float>(row) : column.value<double>(row);
}

Column float_to_whole(const Column& column, const Type& type, Refusals& refusals) {
  const IntegerRange range = range_of(type);
  return change_each<Int128>(column, type, refusals, [&](std::size_t row, Int128& out) {
    const double value = float_at(column, row);
    if (std::isnan(value) || std::abs(value) > 0x1p64) return Problem::range;
    out = static_cast<Int128>(value);
    if (out < range.least || out > range.most) return Problem::range;
    return static_cast<double>(out) == value ? Problem::none : Problem::rounding;
  });
}

template <class Float>
Column to_float(const Column& column, const Type& type, Refusals& refusals) {
  if (is_whole(column.type)) {
    const IntegerReader values(column);
    return change_each<Float>(column, type, refusals, [&](std::size_t row, Float& out) {
      out = static_cast<Float>(values[row]);
      return static_cast<Int128>(out) == values[row] ? Problem::none : Problem::rounding;
    });
  }
  return change_each<Float>(column, type, refusals, [&](std::size_t row, Float& out) {
    const double value = float_at(column, row);
    out = static_cast<Float>(value);
    if (out == value || std::isnan(value)) return Problem::none;
    // The double 0.1 is no float, but both are the number that is written 0.1.
    char text[kLongestValue];
    const std::optional<Number> number = read_number({text, write_float(text, value)}, '.');
    return number ? nearest_float(*number, out) : Problem::range;
  });
}

Column change_moments(const Column& column, const Type& type, Refusals& refusals) {
  const Type& from = column.type;
  const IntegerReader values(column);
  const bool same_ticks = from.kind == type.kind && from.scale <= type.scale &&
                          from.ticks_per_second() == type.ticks_per_second();
  return change_each<std::int64_t>(column, type, refusals, [&](std::size_t row, std::int64_t& out) {
    const auto value = static_cast<std::int64_t>(values[row]);
    const bool date = from.kind == Kind::date;
    if (is_zero_date(value, from)) {
      return value_of_zero_date(date ? civil_of_date(static_cast<std::int32_t>(value), from)
                                     : civil_of_timestamp(value, from),
                                type, out);
    }
    out = value;
    if (same_ticks && !is_zero_date(value, type)) return Problem::none;
    return value_of_moment(date ? Seconds{value * kSecondsPerDay} : seconds_of_ticks(value, from),
                           type, out);
  });
}

Column to_bytes(const Column& column, const Type& type, Refusals& refusals) {
  const Type& from = column.type;
  if (from.kind == Kind::json && type.kind == Kind::json) return retyped(column, type);
  if (from.variant) return retyped(unpack_json(column, type, refusals), type);
  if (from.is_nested() || (type.kind == Kind::json && !from.is_bytes())) {
    refusals = unfit_for_json(column);
    return write_json(column, type, true);
  }
  if (type.kind == Kind::string) refusals = not_utf8(column);
  if (type.kind == Kind::json) {
    JsonReader reader(0);
    for (std::size_t row = 0; row < column.rows; ++row) {
      const JsonError error = column.is_null(row) ? JsonError::none : reader.read(column.text(row));
      if (error == JsonError::none) continue;
      refusals.push_back(
          {row, error == JsonError::too_deep ? Problem::nesting : Problem::spelling});
    }
  }
  return retyped(to_text(column), type);
}

// Unlike a whole column of JSON, a string inside a document loses its quotes on the way to text.
Column from_json(const Column& documents, const Type& type, Refusals& refusals);

// The column has the kind of the type, and the same members in any order.
Column convert_children(const Column& column, const Type& type, bool unpacked, Refusals& refusals) {
  Column out = retyped(column, type);
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    const Field& field = type.children[i];
    const bool in_place = type.kind != Kind::record || column.type.children[i].name == field.name;
    const Column& child =
        column.children[in_place ? i : *find_field(column.type.children, field.name)];
    Refusals refused;
    if (type.kind == Kind::map) {
      Column entries = child;
      entries.type.children[0].name = field.type.children[0].name;
      entries.type.children[1].name = field.type.children[1].name;
      out.children[i] = convert_children(entries, field.type, unpacked, refused);
    } else if (unpacked && child.type.kind == Kind::json && field.type.kind != Kind::json) {
      out.children[i] = from_json(child, field.type, refused);
    } else {
      out.children[i] = convert_exactly(child, field.type, refused);
    }
    for (Refusal& refusal : refused) refusal.problem = Problem::member;
    refuse_parents(column, refused, refusals);
  }
  sort_refusals(refusals);
  return out;
}

Column from_json(const Column& documents, const Type& type, Refusals& refusals) {
  Refusals misshapen;
  const Column parts = unpack_json(documents, type, misshapen);
  Column out = type.is_nested() ? convert_children(parts, type, true, refusals)
                                : convert_exactly(parts, type, refusals);
  refusals.insert(refusals.end(), misshapen.begin(), misshapen.end());
  sort_refusals(refusals);
  return out;
}

bool same_shape(const Type& from, const Type& to) {
  if (from.kind != to.kind || from.children.size() != to.children.size()) return false;
  return to.kind != Kind::record ||
         std::ranges::is_permutation(names_of(from.children), names_of(to.children));
}

// `refusals` starts empty. What a refused row holds in the result is not defined.
Column convert_exactly(const Column& column, const Type& type, Refusals& refusals) {
  const Type& from = column.type;
  if (from == type || type.kind == Kind::untyped) return column;
  if (type.is_bytes()) return to_bytes(column, type, refusals);
  if (type.is_nested() && same_shape(from, type)) {
    return convert_children(column, type, false, refusals);
  }
  if (type.is_nested() || from.kind == Kind::json)
    return from_json(to_text(column), type, refusals);
  if (fits_int128(from) && fits_int128(type)) return rescale(column, type, refusals);
  if (is_float(from) && is_whole(type)) return float_to_whole(column, type, refusals);
  if (is_float(type) && (is_float(from) || is_whole(from))) {
    return type.kind == Kind::float32 ? to_float<float>(column, type, refusals)
                                      : to_float<double>(column, type, refusals);
  }
  if (is_moment(from) && is_moment(type)) return change_moments(column, type, refusals);
  return parse(to_text(column), type, Strictness::declared, refusals);
}

Column with_nulls(const Column& column, const Refusals& refusals) {
  ColumnBuilder out(column.type);
  auto refused = refusals.begin();
  for (std::size_t row = 0; row < column.rows; ++row) {
    if (refused != refusals.end() && refused->row == row) {
      out.append_null();
      ++refused;
    } else {
      out.append_from(column, row);
    }
  }
  return out.finish();
}

}  // namespace
}  // namespace values

Column convert(const Column& column, const Type& type, std::vector<Fault>& faults) {
  values::Refusals refusals;
  Column converted = values::convert_exactly(column, type, refusals);
  if (refusals.empty()) return converted;
  for (const values::Refusal refusal : refusals) {
    // The hints name options for reading text, which would not help with any other source.
    const bool written = column.type.kind == Kind::untyped;
    const std::string_view text = written ? column.text(refusal.row) : "";
    faults.push_back(values::explain(refusal, text, column.type.spelling, type));
    if (column.type.zero_dates && refusal.problem == values::Problem::zero_date) {
      faults.back().hint = "read such dates as NULL with -r zero_dates=null";
    }
  }
  return values::with_nulls(converted, refusals);
}

std::optional<Column> convert_as_guessed(const Column& text, const Type& guessed) {
  if (guessed.is_bytes()) return values::retyped(text, guessed);
  values::Refusals refusals;
  Column converted = values::parse(text, guessed, values::Strictness::guessed, refusals);
  if (!refusals.empty()) return std::nullopt;
  return converted;
}

void check_spelling(const Spelling& spelling) {
  const values::Zone zone(spelling.time_zone);
  const values::MomentReader reader(spelling.date_format);
  if (spelling.decimal_separator != '.' && spelling.decimal_separator != ',') {
    throw Error(Code::usage, "decimal_separator", "must be a point or a comma");
  }
}

}  // namespace dray
