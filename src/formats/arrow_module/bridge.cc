#include "formats/arrow_module/bridge.h"

#include <arrow/buffer.h>
#include <arrow/extension/json.h>
#include <arrow/extension_type.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/future.h>

#include <algorithm>
#include <array>

namespace dray::columnar {
namespace {

using Id = arrow::Type;

struct ErrorDetail final : arrow::StatusDetail {
  explicit ErrorDetail(Error cause) : error(std::move(cause)) {}
  const char* type_id() const override { return "dray::Error"; }
  std::string ToString() const override { return error.what(); }

  Error error;
};

class HeldBuffer final : public arrow::Buffer {
 public:
  explicit HeldBuffer(dray::Buffer held)
      : arrow::Buffer(held.as<std::uint8_t>(), static_cast<std::int64_t>(held.size())),
        held_(std::move(held)) {}

 private:
  dray::Buffer held_;
};

class File final : public arrow::io::RandomAccessFile {
 public:
  using BufferResult = arrow::Result<std::shared_ptr<arrow::Buffer>>;
  using Ready = arrow::Future<std::shared_ptr<arrow::Buffer>>;
  using arrow::io::RandomAccessFile::ReadAsync;
  using arrow::io::RandomAccessFile::ReadAt;

  File(std::shared_ptr<const dray::RandomAccessFile> file, std::string name, std::size_t max_read)
      : file_(std::move(file)),
        name_(std::move(name)),
        size_(static_cast<std::int64_t>(file_->size())),
        max_read_(max_read) {}

  arrow::Result<std::int64_t> ReadAt(std::int64_t offset, std::int64_t size, void* into) override {
    if (offset < 0 || size < 0) return arrow::Status::Invalid("a negative offset or length");
    size = available(offset, size);
    try {
      if (size > 0) file_->read_at(offset, static_cast<char*>(into), size);
    } catch (const Error& error) {
      return status_of(error);
    }
    return size;
  }
  BufferResult ReadAt(std::int64_t offset, std::int64_t size) override {
    const auto length = static_cast<std::size_t>(available(offset, size));
    if (length > max_read_) return status_of(too_large(name_, max_read_));
    Bytes bytes;
    ARROW_RETURN_NOT_OK(ReadAt(offset, size, bytes.extend(length)));
    return arrow_buffer(bytes.finish());
  }

  // On the caller's thread. One of Arrow's could keep a reader alive past its memory pool.
  Ready ReadAsync(const arrow::io::IOContext& /*context*/, std::int64_t offset, std::int64_t size,
                  bool allow_short_read) override {
    return Ready::MakeFinished(ReadAt(offset, size, allow_short_read));
  }
  Ready ReadAsync(const arrow::io::IOContext& /*context*/, std::int64_t offset,
                  std::int64_t size) override {
    return Ready::MakeFinished(ReadAt(offset, size));
  }

  arrow::Result<std::int64_t> GetSize() override { return size_; }
  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }

  // The readers that get this file give every read its offset.
  arrow::Result<std::int64_t> Tell() const override { return no_position(); }
  arrow::Status Seek(std::int64_t /*offset*/) override { return no_position(); }
  arrow::Result<std::int64_t> Read(std::int64_t /*size*/, void* /*into*/) override {
    return no_position();
  }
  BufferResult Read(std::int64_t /*size*/) override { return no_position(); }

 private:
  static arrow::Status no_position() { return arrow::Status::NotImplemented("a file position"); }
  std::int64_t available(std::int64_t offset, std::int64_t size) const {
    return offset < 0 ? 0 : std::max<std::int64_t>(0, std::min(size, size_ - offset));
  }

  std::shared_ptr<const dray::RandomAccessFile> file_;
  std::string name_;
  std::int64_t size_;
  std::size_t max_read_;
};

class PaddedPool final : public arrow::ProxyMemoryPool {
 public:
  PaddedPool(std::string file, std::size_t max_bytes)
      : ProxyMemoryPool(arrow::system_memory_pool()),
        file_(std::move(file)),
        max_bytes_(max_bytes) {}

  arrow::Status Allocate(std::int64_t size, std::int64_t alignment, std::uint8_t** out) override {
    ARROW_RETURN_NOT_OK(admit(size));
    return ProxyMemoryPool::Allocate(size + kPad, alignment, out);
  }
  arrow::Status Reallocate(std::int64_t old_size, std::int64_t size, std::int64_t alignment,
                           std::uint8_t** data) override {
    ARROW_RETURN_NOT_OK(admit(size));
    return ProxyMemoryPool::Reallocate(old_size + kPad, size + kPad, alignment, data);
  }
  void Free(std::uint8_t* data, std::int64_t size, std::int64_t alignment) override {
    ProxyMemoryPool::Free(data, size + kPad, alignment);
  }

 private:
  static constexpr auto kPad = static_cast<std::int64_t>(kPadding);

  arrow::Status admit(std::int64_t size) const {
    if (static_cast<std::size_t>(size) <= max_bytes_) return {};
    return status_of(too_large(file_, max_bytes_));
  }

  std::string file_;
  std::size_t max_bytes_;
};

struct Simple {
  Kind kind;
  Id::type id;
  const std::shared_ptr<arrow::DataType>& (*make)();
};

// The first entry of a kind is the one that is written.
constexpr std::array kSimple = std::to_array<Simple>({
    {Kind::boolean, Id::BOOL, arrow::boolean},
    {Kind::int8, Id::INT8, arrow::int8},
    {Kind::int16, Id::INT16, arrow::int16},
    {Kind::int32, Id::INT32, arrow::int32},
    {Kind::int64, Id::INT64, arrow::int64},
    {Kind::uint8, Id::UINT8, arrow::uint8},
    {Kind::uint16, Id::UINT16, arrow::uint16},
    {Kind::uint32, Id::UINT32, arrow::uint32},
    {Kind::uint64, Id::UINT64, arrow::uint64},
    {Kind::float32, Id::FLOAT, arrow::float32},
    {Kind::float64, Id::DOUBLE, arrow::float64},
    {Kind::date, Id::DATE32, arrow::date32},
    {Kind::string, Id::STRING, arrow::utf8},
    {Kind::string, Id::LARGE_STRING},
    {Kind::string, Id::STRING_VIEW},
    {Kind::binary, Id::BINARY, arrow::binary},
    {Kind::binary, Id::LARGE_BINARY},
    {Kind::binary, Id::BINARY_VIEW},
    {Kind::binary, Id::FIXED_SIZE_BINARY},
});

template <class T>
const T& as(const arrow::DataType& type) {
  return static_cast<const T&>(type);
}

Layout temporal(Kind kind, arrow::TimeUnit::type unit) {
  constexpr std::array<std::int64_t, 4> kTicks = {1, 1'000, 1'000'000, 1'000'000'000};
  return {.type = Type::temporal(kind, 3 * unit), .ticks = kTicks.at(unit)};
}

class LayoutFinder {
 public:
  explicit LayoutFinder(const ColumnRefusal& refusal) : refusal_(refusal) {}

  Layout find(const arrow::DataType& given, std::size_t depth) const {
    if (given.id() == Id::EXTENSION) {
      const std::string name = as<arrow::ExtensionType>(given).extension_name();
      if (name == "arrow.json") return {.type = {.kind = Kind::json}};
      if (name == "arrow.uuid") return {.form = Layout::Form::uuid};
    }
    const arrow::DataType& type = storage_of(given);
    const auto* simple = std::ranges::find(kSimple, type.id(), &Simple::id);
    if (simple != kSimple.end()) return {.type = {.kind = simple->kind}};
    if (arrow::is_decimal(type.id())) return decimal(as<arrow::DecimalType>(type));
    if (type.id() == Id::MAP) return nested(Kind::map, type, depth);
    if (type.id() == Id::STRUCT && type.num_fields() > 0) return nested(Kind::record, type, depth);
    if (arrow::is_list(type.id()) || arrow::is_list_view(type.id())) {
      return nested(Kind::list, type, depth);
    }
    return other(type);
  }

 private:
  Error unknown(const arrow::DataType& type) const { return refusal_.of_type(type.ToString()); }

  Layout other(const arrow::DataType& type) const {
    switch (type.id()) {
      case Id::NA:
        return {.form = Layout::Form::nothing};
      case Id::HALF_FLOAT:
        return {.type = {.kind = Kind::float32}, .form = Layout::Form::half_float};
      case Id::DATE64:
        return {.type = {.kind = Kind::date}, .ticks = 86'400'000};
      case Id::TIME32:
      case Id::TIME64:
        return temporal(Kind::time, as<arrow::TimeType>(type).unit());
      case Id::DURATION:
        return temporal(Kind::duration, as<arrow::DurationType>(type).unit());
      case Id::TIMESTAMP: {
        Layout layout = temporal(Kind::timestamp, as<arrow::TimestampType>(type).unit());
        layout.type.instant = !as<arrow::TimestampType>(type).timezone().empty();
        return layout;
      }
      default:
        throw unknown(type);
    }
  }

  Layout decimal(const arrow::DecimalType& type) const {
    if (type.scale() < 0 || type.scale() > arrow::Decimal256Type::kMaxPrecision)
      throw unknown(type);
    return {.type = Type::decimal(std::max(type.precision(), type.scale()), type.scale())};
  }

  Layout nested(Kind kind, const arrow::DataType& type, std::size_t depth) const {
    refusal_.check_depth(depth);
    Layout layout{.type = {.kind = kind}};
    for (const auto& field : type.fields()) {
      refusal_.check_name(field->name());
      layout.children.push_back(find(*field->type(), depth + 1));
      layout.type.children.push_back({field->name()});
    }
    adopt_children(layout);
    return layout;
  }

  const ColumnRefusal& refusal_;
};

std::shared_ptr<arrow::DataType> arrow_type(const Type& type);

arrow::FieldVector arrow_fields(const Schema& schema) {
  arrow::FieldVector fields;
  for (const Field& field : schema)
    fields.push_back(arrow::field(field.name, arrow_type(field.type)));
  return fields;
}

std::shared_ptr<arrow::DataType> arrow_type(const Type& type) {
  const auto unit = [&] { return static_cast<arrow::TimeUnit::type>(unit_digits(type) / 3); };
  switch (type.kind) {
    case Kind::decimal:
      if (type.width() == 32) return arrow::decimal256(type.precision, type.scale);
      return arrow::decimal128(type.precision, type.scale);
    case Kind::time:
      return type.scale <= 3 ? arrow::time32(unit()) : arrow::time64(unit());
    case Kind::duration:
      return arrow::duration(unit());
    case Kind::timestamp:
      return arrow::timestamp(unit(), type.instant ? "UTC" : "");
    case Kind::json:
      return arrow::extension::json();
    case Kind::list:
      return arrow::list(arrow_type(type.children[0].type));
    case Kind::map: {
      const Schema& entry = type.children[0].type.children;
      return arrow::map(arrow_type(entry[0].type), arrow_type(entry[1].type));
    }
    case Kind::record:
      return arrow::struct_(arrow_fields(type.children));
    case Kind::untyped:
    case Kind::line:
      throw Error(Code::internal, "", "text reached an encoder without its stored type");
    default:
      return std::ranges::find(kSimple, type.kind, &Simple::kind)->make();
  }
}

}  // namespace

void check(const arrow::Status& status) {
  if (status.ok()) return;
  if (const auto* detail = dynamic_cast<const ErrorDetail*>(status.detail().get())) {
    throw Error(detail->error);
  }
  throw std::runtime_error(status.message());
}

arrow::Status status_of(const Error& error) {
  return {arrow::StatusCode::IOError, error.what(), std::make_shared<ErrorDetail>(error)};
}

std::shared_ptr<arrow::MemoryPool> padded_pool(std::string file, std::size_t max_bytes) {
  return std::make_shared<PaddedPool>(std::move(file), max_bytes);
}

std::shared_ptr<arrow::io::RandomAccessFile> arrow_file(
    std::shared_ptr<const RandomAccessFile> file, std::string name, std::size_t max_read) {
  return std::make_shared<File>(std::move(file), std::move(name), max_read);
}

std::shared_ptr<arrow::Buffer> arrow_buffer(Buffer buffer) {
  return std::make_shared<HeldBuffer>(std::move(buffer));
}

const arrow::DataType& storage_of(const arrow::DataType& type) {
  switch (type.id()) {
    case Id::DICTIONARY:
      return storage_of(*as<arrow::DictionaryType>(type).value_type());
    case Id::RUN_END_ENCODED:
      return storage_of(*as<arrow::RunEndEncodedType>(type).value_type());
    case Id::EXTENSION:
      return storage_of(*as<arrow::ExtensionType>(type).storage_type());
    default:
      // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): no type is a temporary.
      return type;
  }
}

Layout layout_of(const arrow::Field& field, const std::string& file) {
  const ColumnRefusal refusal(file, field.name());
  refusal.check_name(field.name());
  return LayoutFinder(refusal).find(*field.type(), 0);
}

std::shared_ptr<arrow::Schema> arrow_schema(const Schema& schema) {
  return arrow::schema(arrow_fields(schema));
}

std::size_t nesting_of(const Type& type) {
  std::size_t depth = 0;
  for (const Field& child : type.children) depth = std::max(depth, nesting_of(child.type) + 1);
  return depth;
}

}  // namespace dray::columnar
