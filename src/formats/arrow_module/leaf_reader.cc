#include "formats/arrow_module/leaf_reader.h"

#include <algorithm>
#include <type_traits>

namespace dray::columnar {
namespace {

template <class Physical>
class TypedLeafReader final : public LeafReader {
 public:
  TypedLeafReader(std::shared_ptr<parquet::ColumnReader> chunk, Kind kind,
                  std::size_t max_row_bytes)
      : chunk_(std::static_pointer_cast<parquet::TypedColumnReader<Physical>>(std::move(chunk))),
        kind_(kind),
        max_row_bytes_(max_row_bytes),
        defined_(chunk_->descr()->max_definition_level()),
        repeated_(chunk_->descr()->max_repetition_level() > 0),
        fixed_length_(chunk_->descr()->type_length()) {}

  std::size_t fill(std::size_t rows, std::size_t bytes) override {
    while (whole_rows() < rows && (held_bytes() < bytes || whole_rows() == 0) && !ended_) {
      if (next_slot_ == window_slots_) read_window(rows - whole_rows());
      if (!ended_) accept(slots_within(bytes));
      if (whole_rows() <= 1 && held_bytes() > 2 * max_row_bytes_ + bytes) throw RowTooLarge();
    }
    return whole_rows();
  }

  LeafRows take(std::size_t rows) override {
    std::size_t slots = rows;
    if (repeated_) {
      slots = 0;
      for (std::size_t begun = 0; slots < repetition_.size(); ++slots) {
        if (repetition_[slots] == 0 && begun++ == rows) break;
      }
    }
    rows_begun_ -= rows;
    LeafRows out{cut(definition_, slots), cut(repetition_, repeated_ ? slots : 0)};
    out.values = cut_values(static_cast<std::size_t>(std::ranges::count(out.definition, defined_)));
    return out;
  }

 private:
  using Value = typename Physical::c_type;
  static constexpr bool kIsBytes = !std::is_arithmetic_v<Value>;
  static constexpr std::size_t kWindow = 1024;

  // A row of lists is known to be whole only once the next begins.
  std::size_t whole_rows() const { return rows_begun_ - (repeated_ && !ended_ && rows_begun_ > 0); }
  std::size_t held_bytes() const { return values_.size() + definition_.size() * kSlotBytes; }

  std::string_view bytes_of(const Value& value) const {
    if constexpr (std::is_same_v<Value, parquet::ByteArray>) {
      return {reinterpret_cast<const char*>(value.ptr), value.len};
    } else if constexpr (std::is_same_v<Value, parquet::FixedLenByteArray>) {
      return {reinterpret_cast<const char*>(value.ptr), static_cast<std::size_t>(fixed_length_)};
    } else {
      return {reinterpret_cast<const char*>(&value), sizeof value};
    }
  }

  // The values point into the page or the dictionary, so nothing large is copied yet.
  void read_window(std::size_t rows) {
    const auto slots = static_cast<std::int64_t>(repeated_ ? kWindow : std::min(rows, kWindow));
    std::int64_t values = 0;
    window_slots_ = static_cast<std::size_t>(chunk_->ReadBatch(
        slots, window_definition_.data(), window_repetition_.data(), window_.data(), &values));
    next_slot_ = next_value_ = 0;
    ended_ = window_slots_ == 0;
    if (values != values_among(window_slots_)) throw std::runtime_error("a page ends early");
  }

  std::int64_t values_among(std::size_t slots) const {
    return std::count(window_definition_.begin() + next_slot_,
                      window_definition_.begin() + next_slot_ + slots, defined_);
  }

  // How many of the window's slots it takes to reach `bytes`; one at least.
  std::size_t slots_within(std::size_t bytes) const {
    if constexpr (!kIsBytes) return window_slots_ - next_slot_;
    std::size_t slot = next_slot_;
    std::size_t held = held_bytes();
    for (std::size_t value = next_value_; slot < window_slots_;) {
      if (window_definition_[slot++] == defined_) held += bytes_of(window_[value++]).size();
      if (held >= bytes) break;
    }
    return slot - next_slot_;
  }

  void accept(std::size_t slots) {
    const std::span values(window_.data() + next_value_, values_among(slots));
    if constexpr (kIsBytes) {
      for (const Value& value : values) {
        values_.append(bytes_of(value));
        ends_.push_back(values_.size());
      }
    } else {
      values_.append({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
    }
    const std::span definition(window_definition_.data() + next_slot_, slots);
    const std::span repetition(window_repetition_.data() + next_slot_, repeated_ ? slots : 0);
    definition_.insert(definition_.end(), definition.begin(), definition.end());
    repetition_.insert(repetition_.end(), repetition.begin(), repetition.end());
    rows_begun_ += repeated_ ? static_cast<std::size_t>(std::ranges::count(repetition, 0)) : slots;
    next_slot_ += slots;
    next_value_ += values.size();
  }

  static std::vector<std::int16_t> cut(std::vector<std::int16_t>& levels, std::size_t count) {
    const auto end = levels.begin() + static_cast<std::ptrdiff_t>(count);
    std::vector<std::int16_t> head(levels.begin(), end);
    levels.erase(levels.begin(), end);
    return head;
  }

  Column cut_values(std::size_t count) {
    Column column{.type = {.kind = kind_}, .rows = count};
    std::size_t size = count * sizeof(Value);
    if constexpr (kIsBytes) {
      size = count == 0 ? 0 : ends_[count - 1];

      Bytes offsets;
      char* out = store(offsets.extend((count + 1) * sizeof(std::int32_t)), std::int32_t{0});
      for (std::size_t i = 0; i < count; ++i) out = store(out, static_cast<std::int32_t>(ends_[i]));
      column.offsets = offsets.finish();
      ends_.erase(ends_.begin(), ends_.begin() + static_cast<std::ptrdiff_t>(count));
      for (std::size_t& end : ends_) end -= size;
    }
    Bytes rest(size + size / 8);
    rest.append(values_.view().substr(size));
    values_.resize(size);
    column.values = values_.finish();
    values_ = std::move(rest);
    return column;
  }

  std::shared_ptr<parquet::TypedColumnReader<Physical>> chunk_;
  Kind kind_;
  std::size_t max_row_bytes_;
  std::int16_t defined_;
  bool repeated_;
  int fixed_length_;
  bool ended_ = false;

  // What the chunk's reader gave last. It leaves levels that can only be 0 alone.
  std::array<Value, kWindow> window_{};
  std::array<std::int16_t, kWindow> window_definition_{};
  std::array<std::int16_t, kWindow> window_repetition_{};
  std::size_t window_slots_ = 0;
  std::size_t next_slot_ = 0;
  std::size_t next_value_ = 0;

  // What was accepted from windows, and not yet taken.
  std::vector<std::int16_t> definition_;
  std::vector<std::int16_t> repetition_;
  Bytes values_;
  std::vector<std::size_t> ends_;
  std::size_t rows_begun_ = 0;
};

}  // namespace

std::unique_ptr<LeafReader> LeafReader::open(const std::shared_ptr<parquet::ColumnReader>& chunk,
                                             std::size_t max_row_bytes) {
  const auto open_as = [&](auto physical, Kind kind) -> std::unique_ptr<LeafReader> {
    return std::make_unique<TypedLeafReader<decltype(physical)>>(chunk, kind, max_row_bytes);
  };
  switch (chunk->type()) {
    case parquet::Type::BOOLEAN:
      return open_as(parquet::BooleanType(), Kind::boolean);
    case parquet::Type::INT32:
      return open_as(parquet::Int32Type(), Kind::int32);
    case parquet::Type::INT64:
      return open_as(parquet::Int64Type(), Kind::int64);
    case parquet::Type::FLOAT:
      return open_as(parquet::FloatType(), Kind::float32);
    case parquet::Type::DOUBLE:
      return open_as(parquet::DoubleType(), Kind::float64);
    case parquet::Type::INT96:
      return open_as(parquet::Int96Type(), Kind::binary);
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return open_as(parquet::FLBAType(), Kind::binary);
    default:
      return open_as(parquet::ByteArrayType(), Kind::binary);
  }
}

}  // namespace dray::columnar
