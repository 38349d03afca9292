#include "formats/arrow_module/arrays.h"

#include <arrow/array/data.h>
#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/binary_view_util.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/ree_util.h>

#include <algorithm>

#include "formats/arrow_module/bridge.h"

namespace dray::columnar {
namespace {

using Id = arrow::Type;
using arrow::ArrayData;

constexpr std::int64_t kNull = -1;

// The rows of an array that make a column: a range, or a list in which kNull makes a NULL.
struct Rows {
  std::int64_t first = 0;
  std::size_t count = 0;
  std::vector<std::int64_t> list;

  bool is_range() const { return list.empty(); }
  std::int64_t operator[](std::size_t i) const {
    return is_range() ? first + static_cast<std::int64_t>(i) : list[i];
  }
  template <class Map>
  Rows mapped(Map map) const {
    Rows out{.count = count, .list = std::vector<std::int64_t>(count)};
    for (std::size_t i = 0; i < count; ++i) {
      out.list[i] = (*this)[i] == kNull ? kNull : map((*this)[i]);
    }
    return out;
  }
};

struct Range {
  std::int64_t first;
  std::int64_t size;
};

const arrow::DataType& type_of(const ArrayData& array) {
  const arrow::DataType& type = *array.type;
  if (type.id() != Id::EXTENSION) return type;
  return *static_cast<const arrow::ExtensionType&>(type).storage_type();
}

const char* bytes_of(const ArrayData& array, std::size_t buffer) {
  return array.buffers[buffer] ? array.buffers[buffer]->data_as<char>() : nullptr;
}

template <class T>
T element(const ArrayData& array, std::size_t buffer, std::int64_t row) {
  return load<T>(bytes_of(array, buffer) + (array.offset + row) * sizeof(T));
}

bool may_have_nulls(const ArrayData& array) {
  return array.null_count != 0 && !array.buffers.empty() && array.buffers[0] != nullptr;
}

bool is_null(const ArrayData& array, std::int64_t row) {
  return may_have_nulls(array) &&
         !arrow::bit_util::GetBit(array.buffers[0]->data(), array.offset + row);
}

// The array that holds the values of a dictionary or of runs; else null.
const ArrayData* values_behind(const ArrayData& array) {
  if (type_of(array).id() == Id::RUN_END_ENCODED) return array.child_data[1].get();
  return array.dictionary.get();
}

std::int64_t row_behind(const ArrayData& array, std::int64_t row) {
  if (type_of(array).id() == Id::RUN_END_ENCODED) {
    return arrow::ree_util::FindPhysicalIndex(arrow::ArraySpan(array), row, array.offset);
  }
  // Validation has refused negative indices.
  switch (type_of(array).byte_width()) {
    case 1:
      return element<std::uint8_t>(array, 1, row);
    case 2:
      return element<std::uint16_t>(array, 1, row);
    case 4:
      return element<std::uint32_t>(array, 1, row);
    default:
      return element<std::int64_t>(array, 1, row);
  }
}

// Where a row's bytes or elements lie. Not for views of bytes.
Range range_at(const ArrayData& array, Id::type id, std::int64_t row) {
  const auto between = [](std::int64_t first, std::int64_t end) {
    return Range{first, end - first};
  };
  const auto nth = [&](std::int64_t size) { return Range{(array.offset + row) * size, size}; };
  switch (id) {
    case Id::FIXED_SIZE_BINARY:
      return nth(type_of(array).byte_width());
    case Id::FIXED_SIZE_LIST:
      return nth(static_cast<const arrow::FixedSizeListType&>(type_of(array)).list_size());
    case Id::LIST_VIEW:
      return {element<std::int32_t>(array, 1, row), element<std::int32_t>(array, 2, row)};
    case Id::LARGE_LIST_VIEW:
      return {element<std::int64_t>(array, 1, row), element<std::int64_t>(array, 2, row)};
    case Id::LARGE_BINARY:
    case Id::LARGE_STRING:
    case Id::LARGE_LIST:
      return between(element<std::int64_t>(array, 1, row),
                     element<std::int64_t>(array, 1, row + 1));
    default:
      return between(element<std::int32_t>(array, 1, row),
                     element<std::int32_t>(array, 1, row + 1));
  }
}

bool holds_bytes(Id::type id) {
  return arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id) ||
         id == Id::FIXED_SIZE_BINARY;
}

std::string_view text_at(const ArrayData& array, Id::type id, std::int64_t row) {
  if (arrow::is_binary_view_like(id)) {
    const auto& view = array.GetValues<arrow::BinaryViewType::c_type>(1)[row];
    return arrow::util::FromBinaryView(view, array.buffers.data() + 2);
  }
  const Range range = range_at(array, id, row);
  return {bytes_of(array, id == Id::FIXED_SIZE_BINARY ? 1 : 2) + range.first,
          static_cast<std::size_t>(range.size)};
}

// A type of that width, for refine().
Type stored_type(std::size_t width) {
  if (width > 8) return Type::decimal(width == 16 ? 38 : 76, 0);
  return {.kind = width == 1   ? Kind::int8
                  : width == 2 ? Kind::int16
                  : width == 4 ? Kind::int32
                               : Kind::int64};
}

class Importer {
 public:
  Importer(const std::shared_ptr<const void>& owner, std::vector<Fault>& faults)
      : owner_(owner), faults_(faults) {}

  Column column(const ArrayData& array, Rows rows, const Layout& layout) {
    if (may_have_nulls(array)) {
      rows = rows.mapped([&](std::int64_t row) { return is_null(array, row) ? kNull : row; });
    }
    if (const ArrayData* values = values_behind(array)) {
      return column(*values, rows.mapped([&](auto row) { return row_behind(array, row); }), layout);
    }
    Column out{.type = layout.type, .rows = rows.count, .validity = validity_of(rows)};
    const Id::type id = type_of(array).id();
    if (id == Id::STRUCT) {
      add_members(array, rows, layout, out);
    } else if (layout.type.is_nested()) {
      add_elements(array, rows, layout, out);
    } else {
      if (holds_bytes(id)) {
        add_bytes(array, rows, out);
      } else if (id != Id::NA) {
        add_fixed(array, rows, out);
      }
      return refine(std::move(out), layout, faults_);
    }
    return out;
  }

 private:
  static Buffer validity_of(const Rows& rows) {
    ValidityBuilder validity;
    for (std::size_t i = 0; i < rows.list.size(); ++i) {
      if (rows.list[i] == kNull) validity.set_null(i);
    }
    return validity.finish(rows.count);
  }

  Buffer shared(const char* data, std::size_t size) const {
    return size == 0 ? Buffer() : Buffer(owner_, data, size);
  }

  void add_fixed(const ArrayData& array, const Rows& rows, Column& out) const {
    const bool bits = type_of(array).id() == Id::BOOL;
    const std::size_t width = bits ? 1 : type_of(array).byte_width();
    out.type = stored_type(width);
    const auto at = [&](std::int64_t row) {
      return bytes_of(array, 1) + (array.offset + row) * width;
    };
    if (rows.is_range() && !bits) {
      out.values = shared(at(rows.first), rows.count * width);
      return;
    }
    Bytes values;
    char* next = values.extend(rows.count * width);
    for (std::size_t i = 0; i < rows.count; ++i, next += width) {
      // Both sides are padded, and later values overwrite the excess.
      constexpr std::size_t kWidest = 32;
      if (rows[i] == kNull) {
        std::memset(next, 0, kWidest);
      } else if (bits) {
        *next = arrow::bit_util::GetBit(array.buffers[1]->data(), array.offset + rows[i]) ? 1 : 0;
      } else {
        std::memcpy(next, at(rows[i]), kWidest);
      }
    }
    out.values = values.finish();
  }

  void add_bytes(const ArrayData& array, const Rows& rows, Column& out) const {
    const Id::type id = type_of(array).id();
    out.type = {.kind = Kind::binary};
    if (rows.is_range() && rows.count > 0 && arrow::is_binary_like(id)) {
      constexpr std::size_t kWidth = sizeof(std::int32_t);
      out.offsets = shared(bytes_of(array, 1) + (array.offset + rows.first) * kWidth,
                           (rows.count + 1) * kWidth);
      out.values = shared(bytes_of(array, 2), out.offset(rows.count));
      return;
    }
    ColumnBuilder text(out.type);
    for (std::size_t i = 0; i < rows.count; ++i) {
      text.append_bytes(rows[i] == kNull ? "" : text_at(array, id, rows[i]));
    }
    Column built = text.finish();
    out.offsets = std::move(built.offsets);
    out.values = std::move(built.values);
  }

  void add_members(const ArrayData& array, const Rows& rows, const Layout& layout, Column& out) {
    const Rows inner = rows.is_range() ? Rows{rows.first + array.offset, rows.count}
                                       : rows.mapped([&](auto row) { return row + array.offset; });
    for (std::size_t i = 0; i < layout.children.size(); ++i) {
      out.children.push_back(column(*array.child_data[i], inner, layout.children[i]));
    }
  }

  void add_elements(const ArrayData& array, const Rows& rows, const Layout& layout, Column& out) {
    const Id::type id = type_of(array).id();
    Bytes offsets;
    offsets.append_value(std::int32_t{0});
    Rows inner;
    for (std::size_t i = 0; i < rows.count; ++i) {
      const Range range = rows[i] == kNull ? Range{0, 0} : range_at(array, id, rows[i]);
      for (std::int64_t k = 0; k < range.size; ++k) inner.list.push_back(range.first + k);
      offsets.append_value(static_cast<std::int32_t>(inner.list.size()));
    }
    out.offsets = offsets.finish();
    inner.count = inner.list.size();
    const auto gap = [](std::int64_t row, std::int64_t next) { return next != row + 1; };
    if (inner.count > 0 && std::ranges::adjacent_find(inner.list, gap) == inner.list.end()) {
      inner = {inner.list[0], inner.count};
    }
    const std::size_t first_fault = faults_.size();
    out.children.push_back(column(*array.child_data[0], std::move(inner), layout.children[0]));
    blame_lists(out, faults_, first_fault);
  }

  const std::shared_ptr<const void>& owner_;
  std::vector<Fault>& faults_;
};

template <class T, class Convert>
Buffer converted(const Column& column, Convert convert) {
  Bytes values;
  char* out = values.extend(column.rows * sizeof(T));
  for (std::size_t row = 0; row < column.rows; ++row) {
    out = store(out, static_cast<T>(convert(column.value<std::int64_t>(row))));
  }
  return values.finish();
}

Buffer exported_values(const Column& column) {
  const Type& type = column.type;
  if (type.kind == Kind::boolean) {
    Bytes bits;
    auto* out = reinterpret_cast<std::uint8_t*>(bits.extend((column.rows + 7) / 8));
    std::memset(out, 0, bits.size());
    for (std::size_t row = 0; row < column.rows; ++row) {
      out[row / 8] |= static_cast<std::uint8_t>(column.value<std::uint8_t>(row) << (row % 8));
    }
    return bits.finish();
  }
  if (type.kind == Kind::decimal && type.width() == 8) {
    return converted<Int128>(column, std::identity());
  }
  if (type.kind >= Kind::time && type.kind <= Kind::timestamp && type.scale <= 3) {
    return with_unit(unit_digits(type), [&](auto to_unit) {
      return type.kind == Kind::time ? converted<std::int32_t>(column, to_unit)
                                     : converted<std::int64_t>(column, to_unit);
    });
  }
  return column.values;
}

}  // namespace

Column import_array(const ArrayData& array, std::int64_t first, std::size_t rows,
                    const Layout& layout, const std::shared_ptr<const void>& owner,
                    std::vector<Fault>& faults) {
  return Importer(owner, faults).column(array, {first, rows}, layout);
}

std::size_t imported_bytes(const ArrayData& array, std::int64_t first, std::size_t rows,
                           std::size_t limit) {
  const Id::type id = type_of(array).id();
  const ArrayData* values = values_behind(array);
  if (rows > limit) return rows;
  std::size_t total = rows * sizeof(std::int32_t);
  if (id == Id::STRUCT) {
    for (const auto& member : array.child_data) {
      total += imported_bytes(*member, array.offset + first, rows, limit);
    }
    return total;
  }
  if (values == nullptr && array.child_data.empty() && !holds_bytes(id)) {
    return rows * std::max(type_of(array).byte_width(), 1);
  }
  const std::int64_t end = first + static_cast<std::int64_t>(rows);
  for (std::int64_t row = first; row < end && total <= limit; ++row) {
    if (is_null(array, row)) continue;
    if (values != nullptr) {
      total += imported_bytes(*values, row_behind(array, row), 1, limit);
    } else if (holds_bytes(id)) {
      total += text_at(array, id, row).size();
    } else {
      const Range range = range_at(array, id, row);
      total += imported_bytes(*array.child_data[0], range.first, range.size, limit);
    }
  }
  return total;
}

std::shared_ptr<ArrayData> export_column(const Column& column,
                                         const std::shared_ptr<arrow::DataType>& type) {
  arrow::BufferVector buffers{column.has_nulls() ? arrow_buffer(column.validity) : nullptr};
  if (!column.offsets.empty()) buffers.push_back(arrow_buffer(column.offsets));
  if (!column.type.is_nested()) buffers.push_back(arrow_buffer(exported_values(column)));
  arrow::ArrayDataVector children;
  for (const Column& child : column.children) {
    children.push_back(export_column(child, type->fields()[children.size()]->type()));
  }
  return ArrayData::Make(type, static_cast<std::int64_t>(column.rows), std::move(buffers),
                         std::move(children));
}

std::shared_ptr<ArrayData> structure_of(const ArrayData& array) {
  const arrow::DataType& type = type_of(array);
  auto copy = array.Copy();
  arrow::FieldVector fields;
  for (auto& child : copy->child_data) {
    child = structure_of(*child);
    fields.push_back(type.fields().at(fields.size())->WithType(child->type));
  }
  if (copy->dictionary) copy->dictionary = structure_of(*copy->dictionary);
  copy->type = [&]() -> std::shared_ptr<arrow::DataType> {
    switch (type.id()) {
      case Id::NA:
        return arrow::null();
      case Id::BOOL:
        return arrow::boolean();
      case Id::STRING:
      case Id::BINARY:
        return arrow::binary();
      case Id::LARGE_STRING:
      case Id::LARGE_BINARY:
        return arrow::large_binary();
      case Id::STRING_VIEW:
      case Id::BINARY_VIEW:
        return arrow::binary_view();
      case Id::LIST:
        return arrow::list(fields[0]);
      case Id::LARGE_LIST:
        return arrow::large_list(fields[0]);
      case Id::LIST_VIEW:
        return arrow::list_view(fields[0]);
      case Id::LARGE_LIST_VIEW:
        return arrow::large_list_view(fields[0]);
      case Id::FIXED_SIZE_LIST:
        return arrow::fixed_size_list(fields[0],
                                      static_cast<int>(range_at(array, type.id(), 0).size));
      case Id::MAP:
        return unwrap(arrow::MapType::Make(fields[0]));
      case Id::STRUCT:
        return arrow::struct_(fields);
      case Id::RUN_END_ENCODED:
        return arrow::run_end_encoded(fields[0]->type(), fields[1]->type());
      case Id::DICTIONARY:
        return arrow::dictionary(static_cast<const arrow::DictionaryType&>(type).index_type(),
                                 copy->dictionary->type);
      default:
        if (arrow::is_integer(array.type->id())) return array.type;
        return arrow::fixed_size_binary(type.byte_width());
    }
  }();
  return copy;
}

}  // namespace dray::columnar
