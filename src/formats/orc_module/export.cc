#include "formats/orc_module/export.h"

#include <algorithm>

#include "core/values/civil.h"
#include "dray/values.h"
#include "formats/orc_module/types.h"

namespace dray::columnar {
namespace {

template <class Vector, class Ours>
void fill_numbers(const Column& column, orc::ColumnVectorBatch& vector) {
  auto* out = dynamic_cast<Vector&>(vector).data.data();
  for (std::size_t row = 0; row < column.rows; ++row) out[row] = column.value<Ours>(row);
}

void fill_decimals(const Column& column, orc::ColumnVectorBatch& vector) {
  if (auto* few = dynamic_cast<orc::Decimal64VectorBatch*>(&vector)) {
    for (std::size_t row = 0; row < column.rows; ++row) {
      few->values[row] = column.value<std::int64_t>(row);
    }
    return;
  }
  auto& many = dynamic_cast<orc::Decimal128VectorBatch&>(vector);
  for (std::size_t row = 0; row < column.rows; ++row) {
    const auto value = column.value<Int128>(row);
    many.values[row] = {static_cast<std::int64_t>(value >> 64), static_cast<std::uint64_t>(value)};
  }
}

// ORC rounds seconds before 1970 up, so the last second of 1969 would come back as the first of
// 1970. It is written as a negative fraction of that one, as Arrow does.
void fill_timestamps(const Column& column, orc::TimestampVectorBatch& times) {
  for (std::size_t row = 0; row < column.rows; ++row) {
    const auto [whole, nanos] =
        values::seconds_of_ticks(column.value<std::int64_t>(row), column.type);
    const bool ambiguous = whole == -1 && nanos >= 1'000'000;
    times.data[row] = ambiguous ? 0 : whole;
    times.nanoseconds[row] = ambiguous ? nanos - values::kNanos : nanos;
  }
}

void fill_texts(const Column& column, orc::StringVectorBatch& texts) {
  for (std::size_t row = 0; row < column.rows; ++row) {
    const std::string_view text = column.text(row);
    texts.data[row] = const_cast<char*>(text.data());
    texts.length[row] = static_cast<std::int64_t>(text.size());
  }
}

template <class Vector>
Vector& with_offsets(const Column& column, orc::ColumnVectorBatch& vector) {
  auto& lists = dynamic_cast<Vector&>(vector);
  for (std::size_t row = 0; row <= column.rows; ++row) {
    lists.offsets[row] = static_cast<std::int64_t>(column.offset(row));
  }
  return lists;
}

// The library needs a member of a NULL record to be NULL, and reads the flags even without NULLs.
void fill_validity(const Column& column, const orc::ColumnVectorBatch* record,
                   orc::ColumnVectorBatch& vector) {
  vector.resize(column.rows);
  vector.numElements = column.rows;
  vector.hasNulls = false;
  char* present = vector.notNull.data();
  std::fill_n(present, column.rows, 1);
  if (!column.has_nulls() && (record == nullptr || !record->hasNulls)) return;
  for (std::size_t row = 0; row < column.rows; ++row) {
    const bool null = column.is_null(row) || (record != nullptr && record->notNull[row] == 0);
    present[row] = null ? 0 : 1;
    vector.hasNulls |= null;
  }
}

void fill(const Column& column, const orc::ColumnVectorBatch* record,
          orc::ColumnVectorBatch& vector, std::vector<Column>& printed) {
  fill_validity(column, record, vector);
  // clang-format off
  switch (column.type.kind) {
    case Kind::boolean:
    case Kind::int8:    return fill_numbers<orc::ByteVectorBatch, std::int8_t>(column, vector);
    case Kind::int16:   return fill_numbers<orc::ShortVectorBatch, std::int16_t>(column, vector);
    case Kind::int32:   return fill_numbers<orc::IntVectorBatch, std::int32_t>(column, vector);
    case Kind::int64:   return fill_numbers<orc::LongVectorBatch, std::int64_t>(column, vector);
    case Kind::date:    return fill_numbers<orc::LongVectorBatch, std::int32_t>(column, vector);
    case Kind::float32: return fill_numbers<orc::FloatVectorBatch, float>(column, vector);
    case Kind::float64: return fill_numbers<orc::DoubleVectorBatch, double>(column, vector);
    case Kind::decimal: return fill_decimals(column, vector);
    // clang-format on
    case Kind::timestamp:
      return fill_timestamps(column, dynamic_cast<orc::TimestampVectorBatch&>(vector));
    case Kind::list:
      return fill(column.children[0], nullptr,
                  *with_offsets<orc::ListVectorBatch>(column, vector).elements, printed);
    case Kind::map: {
      auto& maps = with_offsets<orc::MapVectorBatch>(column, vector);
      fill(column.children[0].children[0], nullptr, *maps.keys, printed);
      return fill(column.children[0].children[1], nullptr, *maps.elements, printed);
    }
    case Kind::record:
      for (std::size_t i = 0; i < column.children.size(); ++i) {
        fill(column.children[i], &vector, *dynamic_cast<orc::StructVectorBatch&>(vector).fields[i],
             printed);
      }
      return;
    default:
      fill_texts(is_stored_as_text(column.type) ? printed.emplace_back(to_text(column)) : column,
                 dynamic_cast<orc::StringVectorBatch&>(vector));
  }
}

}  // namespace

std::vector<Column> export_batch(const Batch& batch, orc::ColumnVectorBatch& vector) {
  std::vector<Column> printed;
  fill({.type = {.kind = Kind::record}, .rows = batch.rows(), .children = batch.columns}, nullptr,
       vector, printed);
  return printed;
}

}  // namespace dray::columnar
