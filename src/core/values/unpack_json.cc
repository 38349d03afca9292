#include <algorithm>
#include <limits>

#include "core/values/json.h"
#include "core/values/json_reader.h"

namespace dray::values {
namespace {

// Unpacks one level. The children are left as JSON, except for the keys of a map.
class Unpacker {
 public:
  explicit Unpacker(const Type& type) : type_(type), builder_(shape_of(type)) {}

  bool append(const JsonValue& root, std::span<const JsonValue> parts) {
    if (root.kind == JsonKind::null) {
      builder_.append_null();
      return true;
    }
    if (!type_.is_nested()) {
      builder_.append_bytes(root.text);
      return true;
    }
    if (root.kind != (type_.kind == Kind::list ? JsonKind::array : JsonKind::object)) return false;
    if (type_.kind == Kind::record) return append_record(parts);
    ColumnBuilder& child = builder_.child(0);
    for (const JsonValue& part : parts) {
      if (type_.kind == Kind::list) {
        append_part(child, &part);
        continue;
      }
      child.child(0).append_bytes(part.key);
      append_part(child.child(1), &part);
      child.end_nested();
    }
    builder_.end_nested();
    return true;
  }

  ColumnBuilder& builder() { return builder_; }

 private:
  static Type shape_of(const Type& type) {
    if (!type.is_nested()) return {};
    Type shape = type;
    auto& leaves = type.kind == Kind::map ? shape.children[0].type.children : shape.children;
    for (Field& leaf : leaves) leaf.type = {.kind = Kind::json};
    if (type.kind == Kind::map) leaves[0].type = {};
    return shape;
  }

  static void append_part(ColumnBuilder& builder, const JsonValue* part) {
    const bool absent = part == nullptr || part->kind == JsonKind::null;
    absent ? builder.append_null() : builder.append_bytes(part->raw);
  }

  bool append_record(std::span<const JsonValue> parts) {
    members_.assign(type_.children.size(), nullptr);
    for (const JsonValue& part : parts) {
      const std::optional<std::size_t> field = find_field(type_.children, part.key);
      if (!field || members_[*field] != nullptr) return false;
      members_[*field] = &part;
    }
    for (std::size_t i = 0; i < members_.size(); ++i) append_part(builder_.child(i), members_[i]);
    builder_.end_nested();
    return true;
  }

  const Type& type_;
  ColumnBuilder builder_;
  std::vector<const JsonValue*> members_;
};

}  // namespace

Column unpack_json(const Column& documents, const Type& type, Refusals& refusals) {
  JsonReader reader(type.is_nested() ? std::numeric_limits<std::size_t>::max() : 0);
  Unpacker unpacker(type);
  for (std::size_t row = 0; row < documents.rows; ++row) {
    if (documents.is_null(row)) {
      unpacker.builder().append_null();
    } else if (reader.read(documents.text(row)) != JsonError::none ||
               !unpacker.append(reader.root(), reader.parts())) {
      unpacker.builder().append_null();
      refusals.push_back({row, Problem::spelling});
    }
  }
  return unpacker.builder().finish();
}

}  // namespace dray::values
