#include "engine/sql/to_duckdb.h"

#include <algorithm>
#include <array>
#include <new>
#include <vector>

namespace dray::sql {
namespace {

using duck::api;
using duck::TypeId;

TypeId flat_type_id(const Type& type) {
  const bool nanoseconds = type.scale > 6;
  switch (type.kind) {
    case Kind::date:
      return TypeId::date;
    case Kind::time:
      return nanoseconds ? TypeId::time_ns : TypeId::time;
    case Kind::duration:
      return TypeId::interval;
    case Kind::timestamp:
      if (nanoseconds) return TypeId::timestamp_ns;
      return type.instant ? TypeId::timestamp_tz : TypeId::timestamp;
    case Kind::untyped:
      return TypeId::null;
    case Kind::binary:
      return TypeId::blob;
    default:
      return type.is_bytes() ? TypeId::varchar : duck::number_type_id(type.kind);
  }
}

duck::OwnedType record_type(const Type& type) {
  std::vector<duck::OwnedType> owners;
  std::vector<duck::LogicalType*> members;
  std::vector<const char*> names;
  for (const Field& child : type.children) {
    members.push_back(owners.emplace_back(logical_type(child.type)).get());
    names.push_back(child.name.c_str());
  }
  return duck::OwnedType(api().create_struct_type(members.data(), names.data(), names.size()));
}

void fill_validity(duck::Vector* vector, const Column& column, std::size_t first,
                   std::size_t count) {
  api().vector_ensure_validity_writable(vector);
  std::uint64_t* words = api().vector_get_validity(vector);
  for (std::size_t i = 0; i < count; ++i) {
    words[i / 64] &= ~(std::uint64_t{column.is_null(first + i)} << (i % 64));
  }
}

void fill_text(duck::String* out, const Column& column, std::size_t first, std::size_t count) {
  static constexpr auto kMasks = [] {
    std::array<UInt128, duck::String::kInline + 1> masks{};
    for (std::size_t size = 0; size < masks.size(); ++size) {
      masks[size] = (UInt128{1} << (8 * size)) - 1;
    }
    return masks;
  }();
  for (std::size_t i = 0; i < count; ++i) {
    const std::string_view text = column.text(first + i);
    const UInt128 head = load<UInt128>(text.data()) &
                         kMasks[std::min<std::size_t>(text.size(), duck::String::kInline)];
    store(reinterpret_cast<char*>(out + i), head << 32 | text.size());
    if (text.size() > duck::String::kInline) out[i].data = text.data();
  }
}

template <class Narrow>
void fill_narrowed(void* data, const Column& column, std::size_t first, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    static_cast<Narrow*>(data)[i] = static_cast<Narrow>(column.value<std::int64_t>(first + i));
  }
}

void fill_intervals(duck::Interval* out, const Column& column, std::size_t first,
                    std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) out[i] = {0, 0, column.value<std::int64_t>(first + i)};
}

void fill_list(duck::Vector* vector, const Column& column, std::size_t first, std::size_t count) {
  auto* entries = static_cast<duck::ListEntry*>(api().vector_get_data(vector));
  const std::size_t start = column.offset(first);
  const std::size_t elements = column.offset(first + count) - start;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t offset = column.offset(first + i);
    entries[i] = {offset - start, column.offset(first + i + 1) - offset};
  }
  if (api().list_vector_reserve(vector, elements) != 0) throw std::bad_alloc();
  api().list_vector_set_size(vector, elements);
  fill_vector(api().list_vector_get_child(vector), column.children[0], start, elements);
}

}  // namespace

duck::OwnedType logical_type(const Type& type) {
  switch (type.kind) {
    case Kind::decimal:
      return duck::OwnedType(api().create_decimal_type(type.precision, type.scale));
    case Kind::list:
      return duck::OwnedType(api().create_list_type(logical_type(type.children[0].type).get()));
    case Kind::map: {
      const Schema& entry = type.children[0].type.children;
      return duck::OwnedType(api().create_map_type(logical_type(entry[0].type).get(),
                                                   logical_type(entry[1].type).get()));
    }
    case Kind::record:
      return record_type(type);
    default:
      duck::OwnedType flat(api().create_logical_type(flat_type_id(type)));
      if (type.kind == Kind::json) api().logical_type_set_alias(flat.get(), "JSON");
      return flat;
  }
}

void fill_vector(duck::Vector* vector, const Column& column, std::size_t first, std::size_t count) {
  const Type& type = column.type;
  if (count == 0) return;
  if (column.has_nulls()) fill_validity(vector, column, first, count);
  if (type.kind == Kind::untyped) return;
  if (type.kind == Kind::record) {
    for (std::size_t i = 0; i < column.children.size(); ++i) {
      duck::Vector* member = api().struct_vector_get_child(vector, i);
      fill_vector(member, column.children[i], first, count);
      // DuckDB takes the members of a NULL record to be NULL.
      if (column.has_nulls()) fill_validity(member, column, first, count);
    }
    return;
  }
  void* data = api().vector_get_data(vector);
  if (type.is_nested()) {
    fill_list(vector, column, first, count);
  } else if (type.is_bytes()) {
    fill_text(static_cast<duck::String*>(data), column, first, count);
  } else if (type.kind == Kind::duration) {
    fill_intervals(static_cast<duck::Interval*>(data), column, first, count);
  } else if (type.kind == Kind::decimal && type.precision <= duck::kInt16Digits) {
    fill_narrowed<std::int16_t>(data, column, first, count);
  } else if (type.kind == Kind::decimal && type.precision <= duck::kInt32Digits) {
    fill_narrowed<std::int32_t>(data, column, first, count);
  } else {
    std::memcpy(data, column.values.data() + first * type.width(), count * type.width());
  }
}

}  // namespace dray::sql
