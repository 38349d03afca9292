#include "engine/sql/from_duckdb.h"

#include <array>
#include <limits>

#include "dray/error.h"

namespace dray::sql {
namespace {

using duck::api;
using duck::TypeId;

constexpr std::int64_t kMicrosecondsPerDay = 86'400'000'000;
constexpr Int128 kTenToThe19 = 10'000'000'000'000'000'000ULL;
constexpr Int128 kPast38Digits = kTenToThe19 * kTenToThe19;

std::optional<Type> flat_type(duck::LogicalType* type) {
  const TypeId id = api().get_type_id(type);
  if (id >= TypeId::boolean && id <= TypeId::float64) return Type{.kind = duck::number_kind(id)};
  switch (id) {
    case TypeId::null:
      return Type{.kind = Kind::int32};
    case TypeId::int128:
      return Type::decimal(38, 0);
    case TypeId::decimal:
      return Type::decimal(api().decimal_width(type), api().decimal_scale(type));
    case TypeId::date:
      return Type{.kind = Kind::date};
    case TypeId::time:
    case TypeId::time_ns:
      return Type::temporal(Kind::time, id == TypeId::time ? 6 : 9);
    case TypeId::interval:
      return Type::temporal(Kind::duration, 6);
    case TypeId::timestamp_s:
    case TypeId::timestamp_ms:
      return Type::temporal(Kind::timestamp, id == TypeId::timestamp_s ? 0 : 3);
    case TypeId::timestamp:
    case TypeId::timestamp_ns:
      return Type::temporal(Kind::timestamp, id == TypeId::timestamp ? 6 : 9);
    case TypeId::timestamp_tz:
      return Type{.kind = Kind::timestamp, .scale = 6, .instant = true};
    case TypeId::varchar: {
      const bool json = duck::take_string(api().logical_type_get_alias(type)) == "JSON";
      return Type{.kind = json ? Kind::json : Kind::string};
    }
    case TypeId::blob:
      return Type{.kind = Kind::binary};
    default:
      return std::nullopt;
  }
}

// Calls `append(row)` for each row that is not NULL.
template <class Append>
void each_row(duck::Vector* vector, std::size_t first, std::size_t count, ColumnBuilder& out,
              Append append) {
  const std::uint64_t* validity = api().vector_get_validity(vector);
  for (std::size_t row = first; row < first + count; ++row) {
    if (validity != nullptr && (validity[row / 64] >> (row % 64) & 1) == 0) {
      out.append_null();
    } else {
      append(row);
    }
  }
}

template <class Stored, class Append>
void each_value(duck::Vector* vector, std::size_t first, std::size_t count, ColumnBuilder& out,
                Append append) {
  const char* data = static_cast<const char*>(api().vector_get_data(vector));
  each_row(vector, first, count, out,
           [&](std::size_t row) { append(load<Stored>(data + row * sizeof(Stored))); });
}

template <class Stored, class Wanted = Stored>
void copy_values(duck::Vector* vector, std::size_t first, std::size_t count, ColumnBuilder& out) {
  each_value<Stored>(vector, first, count, out,
                     [&](Stored value) { out.append_value(static_cast<Wanted>(value)); });
}

template <class T>
bool is_infinite(T value) {
  return value == std::numeric_limits<T>::max() || value == -std::numeric_limits<T>::max();
}

}  // namespace

std::optional<VectorReader> VectorReader::of(std::string name, duck::LogicalType* type) {
  VectorReader reader;
  reader.field_.name = std::move(name);
  reader.id_ = api().get_type_id(type);
  bool known = true;
  if (reader.id_ == TypeId::structure) {
    reader.field_.type.kind = Kind::record;
    for (duck::Index i = 0; known && i < api().struct_type_child_count(type); ++i) {
      std::string member = duck::take_string(api().struct_type_child_name(type, i));
      known = !member.empty() &&
              reader.add_child(member, duck::OwnedType(api().struct_type_child_type(type, i)));
    }
  } else if (reader.id_ == TypeId::list || reader.id_ == TypeId::map) {
    const bool list = reader.id_ == TypeId::list;
    reader.field_.type.kind = list ? Kind::list : Kind::map;
    known = reader.add_child(list ? "element" : "entries",
                             duck::OwnedType(api().list_type_child_type(type)));
  } else if (const std::optional<Type> flat = flat_type(type)) {
    reader.field_.type = *flat;
  } else {
    known = false;
  }
  return known ? std::optional(std::move(reader)) : std::nullopt;
}

bool VectorReader::add_child(std::string name, duck::OwnedType type) {
  std::optional<VectorReader> child = of(std::move(name), type.get());
  if (!child) return false;
  field_.type.children.push_back(child->field_);
  children_.push_back(std::move(*child));
  return true;
}

void VectorReader::refuse(const std::string& problem) const {
  throw Error(Code::query, "column " + field_.name, problem, "cast it to VARCHAR");
}

void VectorReader::read(duck::Vector* vector, std::size_t first, std::size_t count,
                        ColumnBuilder& out) const {
  if (field_.type.is_bytes()) {
    const auto* strings = static_cast<const duck::String*>(api().vector_get_data(vector));
    each_row(vector, first, count, out, [&](std::size_t row) {
      const duck::String& text = strings[row];
      const bool inlined = text.size <= duck::String::kInline;
      out.append_bytes({inlined ? reinterpret_cast<const char*>(&text) + 4 : text.data, text.size});
    });
  } else if (field_.type.kind == Kind::record) {
    each_row(vector, first, count, out, [&](std::size_t row) {
      for (std::size_t i = 0; i < children_.size(); ++i) {
        children_[i].read(api().struct_vector_get_child(vector, i), row, 1, out.child(i));
      }
      out.end_nested();
    });
  } else if (field_.type.is_nested()) {
    duck::Vector* elements = api().list_vector_get_child(vector);
    each_value<duck::ListEntry>(vector, first, count, out, [&](duck::ListEntry list) {
      children_[0].read(elements, list.offset, list.size, out.child(0));
      out.end_nested();
    });
  } else {
    read_numbers(vector, first, count, out);
  }
}

void VectorReader::read_numbers(duck::Vector* vector, std::size_t first, std::size_t count,
                                ColumnBuilder& out) const {
  const Type& type = field_.type;
  if (id_ == TypeId::int128) {
    each_value<Int128>(vector, first, count, out, [&](Int128 value) {
      if (value >= kPast38Digits || value <= -kPast38Digits) refuse("a value has 39 digits");
      out.append_value(value);
    });
  } else if (id_ == TypeId::interval) {
    each_value<duck::Interval>(vector, first, count, out, [&](duck::Interval value) {
      const Int128 ticks = Int128{value.days} * kMicrosecondsPerDay + value.microseconds;
      if (value.months != 0 || ticks != static_cast<std::int64_t>(ticks)) {
        refuse("an interval of months or years has no fixed length");
      }
      out.append_value(static_cast<std::int64_t>(ticks));
    });
  } else if (id_ == TypeId::date) {
    each_value<std::int32_t>(vector, first, count, out, [&](std::int32_t days) {
      if (is_infinite(days)) refuse("a date is infinite");
      out.append_value(days);
    });
  } else if (type.kind == Kind::timestamp) {
    std::int64_t factor = id_ == TypeId::timestamp_s ? 1'000'000 : 1;
    if (id_ == TypeId::timestamp_ms) factor = 1000;
    each_value<std::int64_t>(vector, first, count, out, [&](std::int64_t ticks) {
      if (is_infinite(ticks) || __builtin_mul_overflow(ticks, factor, &ticks)) {
        refuse("a timestamp is infinite");
      }
      out.append_value(ticks);
    });
  } else if (id_ == TypeId::decimal && type.precision <= duck::kInt16Digits) {
    copy_values<std::int16_t, std::int64_t>(vector, first, count, out);
  } else if (id_ == TypeId::decimal && type.precision <= duck::kInt32Digits) {
    copy_values<std::int32_t, std::int64_t>(vector, first, count, out);
  } else {
    static constexpr std::array kByWidth = {copy_values<std::uint8_t>, copy_values<std::uint16_t>,
                                            copy_values<std::uint32_t>, copy_values<std::uint64_t>,
                                            copy_values<UInt128>};
    kByWidth.at(__builtin_ctzl(type.width()))(vector, first, count, out);
  }
}

}  // namespace dray::sql
