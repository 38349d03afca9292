#include "connectors/mysql/sink/wire_rows.h"

#include <xxhash.h>

#include <cstdint>
#include <cstring>

#include "dray/calendar.h"
#include "dray/values.h"

namespace dray::mysql {
namespace {

constexpr std::size_t kLongestTemporal = 13;

template <class Stored, class Sent>
char* encode_number(char* out, const Column& column, std::size_t row) {
  return store(out, Sent{column.value<Stored>(row)});
}

char* encode_bytes(char* out, const Column& column, std::size_t row) {
  const std::string_view bytes = column.text(row);
  return copy_padded(store_length(out, bytes.size()), bytes.data(), bytes.size());
}

char* store_bytes(char* out, auto... values) {
  ((*out++ = static_cast<char>(values)), ...);
  return out;
}

// length (1)  year (2)  month  day  [hour  minute  second  microseconds (4)]
char* store_day(char* out, int length, const CivilTime& civil) {
  return store_bytes(out, length, civil.year, civil.year >> 8, civil.month, civil.day);
}

char* encode_date(char* out, const Column& column, std::size_t row) {
  return store_day(out, 4, civil_of_date(column.value<std::int32_t>(row), column.type));
}

char* encode_timestamp(char* out, const Column& column, std::size_t row) {
  const CivilTime civil = civil_of_timestamp(column.value<std::int64_t>(row), column.type);
  out = store_bytes(store_day(out, 11, civil), civil.hour, civil.minute, civil.second);
  return store(out, static_cast<std::uint32_t>(civil.nanosecond / 1000));
}

// 12  negative (1)  days (4)  hours  minutes  seconds  microseconds (4)
char* encode_duration(char* out, const Column& column, std::size_t row) {
  const auto signed_micros = column.value<std::int64_t>(row);
  const std::int64_t micros = std::abs(signed_micros);
  const std::int64_t seconds = micros / 1'000'000;
  out = store_bytes(out, 12, signed_micros < 0);
  out = store(out, static_cast<std::uint32_t>(seconds / 86'400));
  out = store_bytes(out, seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
  return store(out, static_cast<std::uint32_t>(micros % 1'000'000));
}

decltype(&encode_bytes) encoder_of(Kind kind) {
  switch (kind) {
    case Kind::int8:
      return encode_number<std::int8_t, std::int64_t>;
    case Kind::int16:
      return encode_number<std::int16_t, std::int64_t>;
    case Kind::int32:
      return encode_number<std::int32_t, std::int64_t>;
    case Kind::uint8:
      return encode_number<std::uint8_t, std::uint64_t>;
    case Kind::uint16:
      return encode_number<std::uint16_t, std::uint64_t>;
    case Kind::uint32:
      return encode_number<std::uint32_t, std::uint64_t>;
    case Kind::float32:
      return encode_number<float, float>;
    case Kind::int64:
    case Kind::uint64:
    case Kind::float64:
      return encode_number<std::uint64_t, std::uint64_t>;
    case Kind::date:
      return encode_date;
    case Kind::timestamp:
      return encode_timestamp;
    case Kind::duration:
      return encode_duration;
    default:
      return encode_bytes;
  }
}

}  // namespace

WireType wire_type_of(const Type& type) {
  if (type.is_integer()) return type.is_unsigned() ? WireType::uint64 : WireType::int64;
  switch (type.kind) {
    case Kind::float32:
      return WireType::float32;
    case Kind::float64:
      return WireType::float64;
    case Kind::decimal:
      return WireType::decimal;
    case Kind::date:
      return WireType::date;
    case Kind::timestamp:
      return WireType::datetime;
    case Kind::duration:
      return WireType::time;
    case Kind::binary:
      return WireType::blob;
    default:
      return WireType::text;
  }
}

UInt128 digest_of_row(std::string_view row) {
  const XXH128_hash_t hash = XXH3_128bits(row.data(), row.size());
  return UInt128{hash.high64} << 64 | hash.low64;
}

RowSizes::RowSizes(const std::vector<Column>& columns) {
  for (const Column& column : columns) add(column);
}

void RowSizes::add(const Column& column) {
  ++columns_;
  if (column.type.is_bytes()) {
    fixed_bytes_ += kMaxLengthBytes;
    varying_.push_back(&column);
  } else if (column.type.kind == Kind::decimal) {
    fixed_bytes_ += column.type.precision + sizeof "-0.";
  } else {
    fixed_bytes_ += kLongestTemporal;
  }
}

std::size_t RowSizes::value_bytes(std::size_t begin, std::size_t end) const {
  std::size_t bytes = (end - begin) * fixed_bytes_;
  for (const Column* column : varying_) bytes += column->offset(end) - column->offset(begin);
  return bytes;
}

std::size_t RowSizes::packet_bytes(std::size_t begin, std::size_t end) const {
  return Statement::overhead((end - begin) * columns_) + value_bytes(begin, end);
}

WireRows::WireRows(const Batch& batch) : batch_(batch), sizes_(batch.columns) {
  for (const Column& column : batch.columns) {
    const Kind kind = column.type.kind;
    sources_.push_back({kind == Kind::decimal ? to_text(column) : column, encoder_of(kind)});
  }
}

WireRows::WireRows(const WireRows& all, std::span<const std::size_t> columns) : batch_(all.batch_) {
  for (const std::size_t at : columns) {
    sizes_.add(batch_.columns[at]);
    sources_.push_back(all.sources_[at]);
  }
}

char* WireRows::encode(std::size_t begin, std::size_t end, Statement::Parameters into) const {
  char* out = into.values;
  std::size_t parameter = 0;
  for (std::size_t row = begin; row < end; ++row) {
    for (const Source& source : sources_) {
      if (source.column.is_null(row)) {
        into.nulls[parameter / 8] |= static_cast<std::uint8_t>(1U << parameter % 8);
      } else {
        out = source.encode(out, source.column, row);
      }
      ++parameter;
    }
  }
  return out;
}

std::string_view WireRows::encode_row(std::size_t row, Bytes& scratch) const {
  const std::size_t null_bytes = Statement::null_bytes(sources_.size());
  char* start = scratch.room(null_bytes + sizes_.value_bytes(row, row + 1));
  auto* nulls = static_cast<std::uint8_t*>(std::memset(start, 0, null_bytes));
  return {start, encode(row, row + 1, {nulls, start + null_bytes})};
}

}  // namespace dray::mysql
