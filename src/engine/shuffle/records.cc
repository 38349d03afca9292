#include "engine/shuffle/records.h"

#include <array>
#include <span>

namespace dray {
namespace {

// A value begins with a tag: 0 for NULL, else 1 + its size, else kLong and four bytes of size.
// The size of a list or map is its number of elements.
constexpr std::uint8_t kLong = 255;
constexpr std::size_t kMostTagBytes = 5;
// Fixed-width values are all copied at this width, into the padding or under the next value.
constexpr std::size_t kWidest = 32;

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

// Writes one column's values.
class ColumnEncoder {
 public:
  explicit ColumnEncoder(const Column& column) : column_(&column), width_(column.type.width()) {
    for (const Column& child : column.children) children_.emplace_back(child);
  }

  // For all of its values together.
  std::size_t most_bytes() const {
    const Column& column = *column_;
    std::size_t total = column.rows * (children_.empty() ? 1 : kMostTagBytes);
    for (const ColumnEncoder& child : children_) total += child.most_bytes();
    const std::size_t values = column.type.is_bytes() && column.rows > 0
                                   ? column.offset(column.rows) - column.offset(0)
                                   : column.rows * width_;
    return total + values + values / (kLong - 1) * kMostTagBytes;
  }

  [[gnu::always_inline]] char* put(char* out, std::size_t row) const {
    const Column& column = *column_;
    if (column.is_null(row)) return store(out, std::uint8_t{0});
    if (width_ != 0) {
      std::memcpy(out + 1, column.values.data() + row * width_, kWidest);
      return store(out, static_cast<std::uint8_t>(width_ + 1)) + width_;
    }
    if (column.type.is_nested()) return put_nested(out, row);
    const std::string_view text = column.text(row);
    return copy_padded(put_size(out, text.size()), text.data(), text.size());
  }

 private:
  [[gnu::noinline]] char* put_nested(char* out, std::size_t row) const {
    const bool record = column_->type.kind == Kind::record;
    const std::size_t first = record ? row : column_->offset(row);
    const std::size_t count = record ? 1 : column_->offset(row + 1) - first;
    out = put_size(out, count);
    for (const ColumnEncoder& child : children_) {
      for (std::size_t i = 0; i < count; ++i) out = child.put(out, first + i);
    }
    return out;
  }

  const Column* column_;
  std::size_t width_;
  std::vector<ColumnEncoder> children_;
};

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

// These read the value at each cursor, and move the cursor past it.

Column get_nested(std::span<const char*> cursors, const Type& type) {
  ColumnBuilder builder(type);
  for (const char*& in : cursors) get_into(in, type, builder);
  return builder.finish();
}

Column get_fixed(std::span<const char*> cursors, const Type& type) {
  static constexpr std::array<char, kWidest> kZeros{};
  const std::size_t width = type.width();
  ValidityBuilder validity;
  Bytes values;
  char* out = values.extend(cursors.size() * width);
  for (std::size_t row = 0; row < cursors.size(); ++row, out += width) {
    const char* in = cursors[row];
    const bool null = *in == 0;
    if (null) validity.set_null(row);
    std::memcpy(out, null ? kZeros.data() : in + 1, kWidest);
    cursors[row] = in + 1 + (null ? 0 : width);
  }
  return {type, cursors.size(), validity.finish(cursors.size()), {}, values.finish()};
}

Column get_text(std::span<const char*> cursors, const Type& type) {
  ValidityBuilder validity;
  Bytes offsets;
  char* next_offset = store(offsets.extend((cursors.size() + 1) * sizeof(std::int32_t)), 0);
  std::size_t total = 0;
  for (std::size_t row = 0; row < cursors.size(); ++row) {
    std::size_t size = 0;
    if (get_size(cursors[row], size)) {
      total += size;
    } else {
      validity.set_null(row);
    }
    next_offset = store(next_offset, static_cast<std::int32_t>(total));
  }
  Column column{type, cursors.size(), validity.finish(cursors.size()), offsets.finish()};
  const auto* ends = column.offsets.as<std::int32_t>();
  Bytes values;
  char* out = values.extend(total);
  for (std::size_t row = 0; row < cursors.size(); ++row) {
    const auto size = static_cast<std::size_t>(ends[row + 1] - ends[row]);
    out = copy_padded(out, cursors[row], size);
    cursors[row] += size;
  }
  column.values = values.finish();
  return column;
}

}  // namespace

Buffer encode_records(const Batch& batch, std::size_t columns, const RecordKeys& keys) {
  constexpr std::size_t kKeyExtra = Record::kPartitionBytes + Record::kPositionBytes;
  constexpr std::size_t kFixed = Record::kHeaderBytes + kKeyExtra + sizeof(Place);
  std::vector<ColumnEncoder> encoders;
  std::size_t most_bytes = keys.keys.values.size() + batch.rows() * kFixed;
  for (std::size_t i = 0; i < columns; ++i) {
    most_bytes += encoders.emplace_back(batch.columns[i]).most_bytes();
  }
  Bytes records(most_bytes);
  char* out = records.data();
  for (std::size_t row = 0; row < batch.rows(); ++row) {
    char* start = out;
    const std::string_view key = keys.keys.text(row);
    const std::uint64_t position = keys.first_position + row;
    out = store(out + sizeof(std::uint32_t), static_cast<std::uint32_t>(key.size() + kKeyExtra));
    out = store(out, __builtin_bswap16(keys.partitions.empty() ? 0 : keys.partitions[row]));
    out = copy_padded(out, key.data(), key.size());
    out = store(out, __builtin_bswap64(keys.reversed ? ~position : position));
    out = store(out, batch.places[row]);
    for (const ColumnEncoder& encoder : encoders) out = encoder.put(out, row);
    store(start, static_cast<std::uint32_t>(out - start));
  }
  records.resize(out - records.data());
  return records.finish();
}

// A column at a time, since within one record each value's place depends on the one before.
Batch decode_records(const Buffer& records, const Schema& schema) {
  Batch batch;
  std::vector<const char*> cursors;
  for_each_record(records, [&](Record record) {
    const char* place = record.key().data() + record.key().size();
    batch.places.push_back(load<Place>(place));
    cursors.push_back(place + sizeof(Place));
  });
  for (const auto& [name, type, nullable] : schema) {
    const auto get_flat = type.is_bytes() ? get_text : get_fixed;
    batch.columns.push_back(type.is_nested() ? get_nested(cursors, type) : get_flat(cursors, type));
  }
  return batch;
}

}  // namespace dray
