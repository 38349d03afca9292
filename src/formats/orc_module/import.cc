#include "formats/orc_module/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "formats/columnar/clock.h"
#include "formats/columnar/timestamps.h"

namespace dray::columnar {
namespace {

template <class Vector>
const Vector* as(const VectorRows& rows) {
  return dynamic_cast<const Vector*>(&rows.vector);
}

// `row` counts from the first of `rows`, here and below.
bool is_null(const VectorRows& rows, std::size_t row) {
  return rows.vector.hasNulls && rows.vector.notNull[rows.first + row] == 0;
}

// The rows and their validity.
Column outline(const VectorRows& rows, Type type) {
  ValidityBuilder validity;
  for (std::size_t row = 0; rows.vector.hasNulls && row < rows.count; ++row) {
    if (is_null(rows, row)) validity.set_null(row);
  }
  return {.type = std::move(type), .rows = rows.count, .validity = validity.finish(rows.count)};
}

// `read` gives a value by its row in the vector.
template <class Read>
Column fixed(const VectorRows& rows, Type type, Read read) {
  using Value = decltype(read(0));
  Column column = outline(rows, std::move(type));
  Bytes values;
  char* out = values.extend(rows.count * sizeof(Value));
  for (std::size_t row = 0; row < rows.count; ++row) {
    out = store(out, is_null(rows, row) ? Value{} : read(rows.first + row));
  }
  column.values = values.finish();
  return column;
}

template <class Vector>
Column numbers(const VectorRows& rows, Kind kind) {
  const auto* values = dynamic_cast<const Vector&>(rows.vector).data.data();
  return fixed(rows, {.kind = kind}, [&](std::size_t at) { return values[at]; });
}

std::size_t text_bytes(const VectorRows& rows, const orc::StringVectorBatch& texts) {
  std::size_t total = 0;
  for (std::size_t row = 0; row < rows.count; ++row) {
    if (is_null(rows, row)) continue;
    const std::int64_t length = texts.length[rows.first + row];
    if (length < 0 || length > INT32_MAX) throw std::runtime_error("a length is wrong");
    total += static_cast<std::size_t>(length);
  }
  return total;
}

Column bytes(const VectorRows& rows, const orc::StringVectorBatch& texts) {
  Column column = outline(rows, {.kind = Kind::binary});
  Bytes values(text_bytes(rows, texts));
  Bytes offsets;
  char* out = store(offsets.extend((rows.count + 1) * sizeof(std::int32_t)), std::int32_t{0});
  for (std::size_t row = 0, at = rows.first; row < rows.count; ++row, ++at) {
    if (!is_null(rows, row)) {
      values.append({texts.data[at], static_cast<std::size_t>(texts.length[at])});
    }
    out = store(out, static_cast<std::int32_t>(values.size()));
  }
  column.offsets = offsets.finish();
  column.values = values.finish();
  return column;
}

template <class Vector>
VectorRows elements_of(const VectorRows& rows, const Vector& lists,
                       const orc::ColumnVectorBatch& elements) {
  const std::span offsets(lists.offsets.data() + rows.first, rows.count + 1);
  if (rows.count == 0) return {elements, 0, 0};
  if (offsets.front() < 0 || !std::ranges::is_sorted(offsets) ||
      static_cast<std::uint64_t>(offsets.back()) > elements.capacity) {
    throw std::runtime_error("a length is wrong");
  }
  return {elements, static_cast<std::size_t>(offsets.front()),
          static_cast<std::size_t>(offsets.back() - offsets.front())};
}

// The values of one alternative of a union, which lie together; `owners` gets their rows.
VectorRows alternative(const VectorRows& rows, const orc::UnionVectorBatch& unions, std::size_t tag,
                       RowList& owners) {
  for (std::uint32_t row = 0; row < rows.count; ++row) {
    if (!is_null(rows, row) && unions.tags[rows.first + row] == tag) owners.push_back(row);
  }
  return {*unions.children[tag], owners.empty() ? 0 : unions.offsets[rows.first + owners[0]],
          owners.size()};
}

// Each decimal is stored with a scale of its own, which the library keeps for its subclasses.
template <class Vector>
struct Scales : Vector {
  static const std::int64_t* of(const Vector& vector) {
    return (vector.*(&Scales::readScales)).data();
  }
};

Int128 unscaled(std::int64_t value) { return value; }
Int128 unscaled(const orc::Int128& value) {
  return static_cast<Int128>(static_cast<UInt128>(value.getHighBits()) << 64 | value.getLowBits());
}

class Importer {
 public:
  Importer(const StripeTraits& stripe, std::vector<Fault>& faults)
      : stripe_(stripe), faults_(faults) {}

  Column column(const VectorRows& rows, const Layout& layout) {
    if (const auto* lists = as<orc::ListVectorBatch>(rows)) return list(rows, *lists, layout);
    if (const auto* maps = as<orc::MapVectorBatch>(rows)) return map(rows, *maps, layout);
    if (const auto* unions = as<orc::UnionVectorBatch>(rows)) return tagged(rows, *unions, layout);
    if (const auto* times = as<orc::TimestampVectorBatch>(rows)) return time(rows, *times, layout);
    const auto* records = as<orc::StructVectorBatch>(rows);
    if (records == nullptr) return refine(leaf(rows, layout.type), layout, faults_);
    Column record = outline(rows, layout.type);
    for (std::size_t i = 0; i < layout.children.size(); ++i) {
      record.children.push_back(
          column({*records->fields[i], rows.first, rows.count}, layout.children[i]));
    }
    return record;
  }

 private:
  // Typed as it is stored.
  Column leaf(const VectorRows& rows, const Type& type) {
    if (const auto* texts = as<orc::StringVectorBatch>(rows)) return bytes(rows, *texts);
    if (const auto* few = as<orc::Decimal64VectorBatch>(rows)) return decimals(rows, *few, type);
    if (const auto* many = as<orc::Decimal128VectorBatch>(rows)) return decimals(rows, *many, type);
    switch (type.kind) {
      case Kind::boolean:
      case Kind::int8:
        return numbers<orc::ByteVectorBatch>(rows, type.kind);
      case Kind::int16:
        return numbers<orc::ShortVectorBatch>(rows, type.kind);
      case Kind::int32:
        return numbers<orc::IntVectorBatch>(rows, type.kind);
      case Kind::float32:
        return numbers<orc::FloatVectorBatch>(rows, type.kind);
      case Kind::float64:
        return numbers<orc::DoubleVectorBatch>(rows, type.kind);
      default:
        return numbers<orc::LongVectorBatch>(rows, Kind::int64);
    }
  }

  // The library gives each the column's scale, and does not say if that cut digits or overflowed.
  // A product that overflowed no longer ends in the zeros that it was given.
  template <class Vector>
  Column decimals(const VectorRows& rows, const Vector& vector, const Type& type) {
    const std::int64_t* scales = Scales<Vector>::of(vector);
    const bool has_scales = stripe_.short_decimals_have_scales || type.width() > 8;
    return fixed(rows, Type::decimal(38, 0), [&](std::size_t at) {
      const Int128 value = unscaled(vector.values[at]);
      if (!has_scales) return value;
      Int128 unit = 1;
      for (std::int64_t scale = std::max<std::int64_t>(scales[at], 0); scale < type.scale;
           ++scale) {
        unit *= 10;
      }
      if (scales[at] > type.scale || (unit > 1 && value % unit != 0)) [[unlikely]] {
        faults_.push_back({.row = at - rows.first,
                           .reason = "a number with too many digits is not a " + name_of(type)});
      }
      return value;
    });
  }

  // The library has added the seconds up to 2015 in UTC, where the writer took off those in its
  // own zone. Writers round seconds before 1970 up if they have a millisecond, and the library has
  // undone that for the times that are before 1970 by its sum.
  Column time(const VectorRows& rows, const orc::TimestampVectorBatch& times,
              const Layout& layout) {
    constexpr std::int64_t kEpoch = values::seconds_of({2015, 1, 1});
    constexpr std::int64_t kReach = std::int64_t{1} << 62;
    const bool instant = layout.doubt ? layout.doubt->seconds.instant : layout.type.instant;
    const Clock* clock = (instant ? stripe_.instant_clock : stripe_.wall_clock).get();
    const int offset = clock->offset_at(kEpoch - clock->offset_at(kEpoch));
    std::vector<Stamp> stamps(rows.count);
    for (std::size_t row = 0; row < rows.count; ++row) {
      if (is_null(rows, row)) continue;
      const std::int64_t nanos = times.nanoseconds[rows.first + row];
      const int rounding = nanos >= 1'000'000 ? 1 : 0;
      std::int64_t seconds = std::clamp(times.data[rows.first + row], -kReach, kReach);
      seconds += (seconds < 0 ? rounding : 0) - offset;
      stamps[row] = stamp_of(seconds - (seconds < 0 ? rounding : 0), nanos);
    }
    return timestamps(outline(rows, {}), stamps, layout, clock, faults_);
  }

  // `child` gives the column of elements.
  template <class Vector, class Child>
  Column collection(const VectorRows& rows, const Vector& lists, const Layout& layout,
                    Child child) {
    Column column = outline(rows, layout.type);
    const std::size_t first_fault = faults_.size();
    column.children.push_back(child());
    Bytes offsets;
    offsets.append_value(std::int32_t{0});
    for (std::size_t at = rows.first + 1; at <= rows.first + rows.count; ++at) {
      offsets.append_value(
          static_cast<std::int32_t>(lists.offsets[at] - lists.offsets[rows.first]));
    }
    column.offsets = offsets.finish();
    blame_lists(column, faults_, first_fault);
    return column;
  }

  Column list(const VectorRows& rows, const orc::ListVectorBatch& lists, const Layout& layout) {
    return collection(rows, lists, layout, [&] {
      return column(elements_of(rows, lists, *lists.elements), layout.children[0]);
    });
  }

  Column map(const VectorRows& rows, const orc::MapVectorBatch& maps, const Layout& layout) {
    return collection(rows, maps, layout, [&] {
      const Layout& entry = layout.children[0];
      const VectorRows keys = elements_of(rows, maps, *maps.keys);
      Column entries{.type = entry.type, .rows = keys.count};
      entries.children.push_back(column(keys, entry.children[0]));
      entries.children.push_back(
          column(elements_of(rows, maps, *maps.elements), entry.children[1]));
      check_keys(entries, faults_);
      return entries;
    });
  }

  Column tagged(const VectorRows& rows, const orc::UnionVectorBatch& unions, const Layout& layout) {
    Column record = outline(rows, layout.type);
    record.children.push_back(fixed(rows, layout.children[0].type, [&](std::size_t at) {
      return static_cast<std::int16_t>(unions.tags[at]);
    }));
    for (std::size_t tag = 0; tag < unions.children.size(); ++tag) {
      RowList owners;
      const std::size_t first_fault = faults_.size();
      const Column dense = column(alternative(rows, unions, tag, owners), layout.children[tag + 1]);
      for (Fault& fault : std::span(faults_).subspan(first_fault)) fault.row = owners[fault.row];
      ColumnBuilder member(dense.type);
      for (std::size_t row = 0, next = 0; row < rows.count; ++row) {
        const bool owns = next < owners.size() && owners[next] == row;
        owns ? member.append_from(dense, next++) : member.append_null();
      }
      record.children.push_back(member.finish());
    }
    return record;
  }

  const StripeTraits& stripe_;
  std::vector<Fault>& faults_;
};

}  // namespace

Column import_vector(const VectorRows& rows, const Layout& layout, const StripeTraits& stripe,
                     std::vector<Fault>& faults) {
  return Importer(stripe, faults).column(rows, layout);
}

std::size_t imported_bytes(const VectorRows& rows) {
  std::size_t total = rows.count * sizeof(std::int64_t);
  if (const auto* texts = as<orc::StringVectorBatch>(rows)) {
    total += text_bytes(rows, *texts);
  } else if (const auto* lists = as<orc::ListVectorBatch>(rows)) {
    total += imported_bytes(elements_of(rows, *lists, *lists->elements));
  } else if (const auto* maps = as<orc::MapVectorBatch>(rows)) {
    total += imported_bytes(elements_of(rows, *maps, *maps->keys));
    total += imported_bytes(elements_of(rows, *maps, *maps->elements));
  } else if (const auto* records = as<orc::StructVectorBatch>(rows)) {
    for (const auto* field : records->fields)
      total += imported_bytes({*field, rows.first, rows.count});
  } else if (const auto* unions = as<orc::UnionVectorBatch>(rows)) {
    for (std::size_t tag = 0; tag < unions->children.size(); ++tag) {
      RowList owners;
      total += imported_bytes(alternative(rows, *unions, tag, owners));
    }
  }
  return total;
}

}  // namespace dray::columnar
