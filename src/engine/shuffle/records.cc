#include "engine/shuffle/records.h"

#include <optional>

namespace dray {
namespace {

// A value begins with a tag: 0 for NULL, else 1 + its size, else kLong and four bytes of size.
// The size of a list or map is its number of elements.
constexpr std::uint8_t kLong = 255;
constexpr std::size_t kMostTagBytes = 5;

char* put_size(char* out, std::size_t size) {
  if (size + 1 < kLong) return store(out, static_cast<std::uint8_t>(size + 1));
  return store(store(out, kLong), static_cast<std::uint32_t>(size));
}

// Returns false for a NULL.
bool get_size(const char*& in, std::size_t& size) {
  const auto tag = static_cast<std::uint8_t>(*in++);
  size = tag - 1;
  if (tag == kLong) [[unlikely]] {
    size = load<std::uint32_t>(in);
    in += sizeof(std::uint32_t);
  }
  return tag != 0;
}

void put_nested(Bytes& out, const Column& column, std::size_t row);

inline void put_value(Bytes& out, const Column& column, std::size_t width, std::size_t row) {
  if (column.is_null(row)) {
    out.append_value(std::uint8_t{0});
  } else if (column.type.is_nested()) {
    put_nested(out, column, row);
  } else {
    const std::string_view value =
        width == 0 ? column.text(row) : std::string_view(column.values.data() + row * width, width);
    char* end = put_size(out.room(kMostTagBytes + value.size()), value.size());
    out.resize(copy_padded(end, value.data(), value.size()) - out.data());
  }
}

void put_nested(Bytes& out, const Column& column, std::size_t row) {
  const bool record = column.type.kind == Kind::record;
  const std::size_t first = record ? row : column.offset(row);
  const std::size_t count = record ? 1 : column.offset(row + 1) - first;
  const char* end = put_size(out.room(kMostTagBytes), count);
  out.resize(end - out.data());
  for (const Column& child : column.children) {
    for (std::size_t i = 0; i < count; ++i) put_value(out, child, child.type.width(), first + i);
  }
}

void get_into(const char*& in, const Type& type, ColumnBuilder& builder) {
  std::size_t size = 0;
  if (!get_size(in, size)) {
    builder.append_null();
  } else if (type.is_nested()) {
    for (std::size_t child = 0; child < type.children.size(); ++child) {
      for (std::size_t i = 0; i < size; ++i) {
        get_into(in, type.children[child].type, builder.child(child));
      }
    }
    builder.end_nested();
  } else {
    builder.append_bytes({in, size});
    in += size;
  }
}

// Reads one column's values. Flat types bypass ColumnBuilder, as the number of rows is known.
class ColumnDecoder {
 public:
  ColumnDecoder(const Type& type, std::size_t rows) : type_(&type), width_(type.width()) {
    if (type.is_nested()) nested_.emplace(type);
    if (type.is_bytes()) store(offsets_.extend((rows + 1) * sizeof(std::int32_t)), std::int32_t{0});
    values_.room(rows * std::max<std::size_t>(width_, 8));
  }

  void get(const char*& in, std::size_t row) {
    if (nested_) [[unlikely]] {
      get_into(in, *type_, *nested_);
      return;
    }
    std::size_t size = 0;
    if (get_size(in, size)) {
      copy_padded(values_.extend(size), in, size);
      in += size;
    } else {
      validity_.set_null(row);
      std::memset(values_.extend(width_), 0, 32);
    }
    if (width_ == 0) {
      store(offsets_.data() + (row + 1) * sizeof(std::int32_t),
            static_cast<std::int32_t>(values_.size()));
    }
  }

  Column finish(std::size_t rows) {
    if (nested_) return nested_->finish();
    return {*type_, rows, validity_.finish(rows), offsets_.finish(), values_.finish()};
  }

 private:
  const Type* type_;
  std::size_t width_;
  Bytes values_;
  Bytes offsets_;
  ValidityBuilder validity_;
  std::optional<ColumnBuilder> nested_;
};

}  // namespace

Buffer encode_records(const Batch& batch, std::size_t columns, const RecordKeys& keys) {
  constexpr std::size_t kKeyExtra = Record::kPartitionBytes + Record::kPositionBytes;
  constexpr std::size_t kFixed = Record::kHeaderBytes + kKeyExtra + sizeof(Place);
  std::vector<std::size_t> widths;
  std::size_t expected = keys.keys.values.size() + batch.rows() * (kFixed + columns);
  for (std::size_t i = 0; i < columns; ++i) {
    widths.push_back(batch.columns[i].type.width());
    expected += batch.columns[i].bytes() - batch.columns[i].offsets.size();
  }
  Bytes out(expected + kPadding);
  for (std::size_t row = 0; row < batch.rows(); ++row) {
    const std::size_t start = out.size();
    const std::string_view key = keys.keys.text(row);
    const std::uint64_t position = keys.first_position + row;
    char* next = out.extend(kFixed + key.size()) + sizeof(std::uint32_t);
    next = store(next, static_cast<std::uint32_t>(key.size() + kKeyExtra));
    next = store(next, __builtin_bswap16(keys.partitions.empty() ? 0 : keys.partitions[row]));
    next = copy_padded(next, key.data(), key.size());
    next = store(next, __builtin_bswap64(keys.reversed ? ~position : position));
    store(next, batch.places[row]);
    for (std::size_t i = 0; i < columns; ++i) put_value(out, batch.columns[i], widths[i], row);
    store(out.data() + start, static_cast<std::uint32_t>(out.size() - start));
  }
  return out.finish();
}

Batch decode_records(const Buffer& records, const Schema& schema) {
  std::size_t rows = 0;
  for_each_record(records, [&](Record) { ++rows; });
  std::vector<ColumnDecoder> decoders;
  decoders.reserve(schema.size());
  for (const Field& field : schema) decoders.emplace_back(field.type, rows);

  Batch batch{.places = std::vector<Place>(rows)};
  std::size_t row = 0;
  for_each_record(records, [&](Record record) {
    const char* in = record.key().data() + record.key().size();
    batch.places[row] = load<Place>(in);
    in += sizeof(Place);
    for (ColumnDecoder& decoder : decoders) decoder.get(in, row);
    ++row;
  });
  for (ColumnDecoder& decoder : decoders) batch.columns.push_back(decoder.finish(rows));
  return batch;
}

}  // namespace dray
