#include "formats/orc_module/types.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

namespace dray::columnar {
namespace {

// Attributes that name the type which their writer meant.
constexpr const char* kOurType = "dray.type";
constexpr const char* kSparkType = "spark.sql.catalyst.type";

constexpr std::uint64_t kMostDigits = 38;

struct Simple {
  Kind kind;
  orc::TypeKind stored;
};

// In each direction, the first entry that fits is taken.
constexpr auto kSimple = std::to_array<Simple>({
    {Kind::boolean, orc::BOOLEAN},
    {Kind::int8, orc::BYTE},
    {Kind::int16, orc::SHORT},
    {Kind::int32, orc::INT},
    {Kind::int64, orc::LONG},
    {Kind::float32, orc::FLOAT},
    {Kind::float64, orc::DOUBLE},
    {Kind::date, orc::DATE},
    {Kind::string, orc::STRING},
    {Kind::string, orc::VARCHAR},
    {Kind::string, orc::CHAR},
    {Kind::binary, orc::BINARY},
    {Kind::binary, orc::GEOMETRY},
    {Kind::binary, orc::GEOGRAPHY},
});

std::unique_ptr<orc::Type> marked(orc::TypeKind stored, const Type& meant) {
  std::unique_ptr<orc::Type> type = orc::createPrimitiveType(stored);
  type->setAttribute(kOurType, name_of(meant));
  // Spark does not know ORC's name for it.
  if (stored == orc::TIMESTAMP_INSTANT) type->setAttribute(kSparkType, "timestamp");
  return type;
}

std::unique_ptr<orc::Type> stored_type(const Type& type) {
  if (is_stored_as_text(type) || type.kind == Kind::json) return marked(orc::STRING, type);
  switch (type.kind) {
    case Kind::decimal:
      return orc::createDecimalType(type.precision, type.scale);
    case Kind::timestamp:
      return marked(type.instant ? orc::TIMESTAMP_INSTANT : orc::TIMESTAMP, type);
    case Kind::list:
      return orc::createListType(stored_type(type.children[0].type));
    case Kind::map: {
      const Schema& entry = type.children[0].type.children;
      return orc::createMapType(stored_type(entry[0].type), stored_type(entry[1].type));
    }
    case Kind::record:
      return orc_type(type.children);
    default:
      const auto* simple = std::ranges::find(kSimple, type.kind, &Simple::kind);
      if (simple == kSimple.end()) {
        throw Error(Code::internal, "", "a column reached an encoder without its stored type");
      }
      return orc::createPrimitiveType(simple->stored);
  }
}

std::string attribute(const orc::Type& type, const char* key) {
  return type.hasAttributeKey(key) ? type.getAttributeValue(key) : "";
}

// The type that marked() was given, if it suits the stored one.
std::optional<Type> meant_type(const orc::Type& type) {
  const std::string name = attribute(type, kOurType);
  if (name.empty()) return std::nullopt;
  if (type.getKind() == orc::STRING && name == name_of({.kind = Kind::json})) {
    return Type{.kind = Kind::json};
  }
  for (const Kind kind : {Kind::time, Kind::duration, Kind::timestamp}) {
    for (int scale = 0; scale <= 9; ++scale) {
      Type meant = Type::temporal(kind, scale);
      meant.instant = type.getKind() == orc::TIMESTAMP_INSTANT;
      if (name == name_of(meant) && stored_type(meant)->getKind() == type.getKind()) return meant;
    }
  }
  return std::nullopt;
}

class LayoutFinder {
 public:
  explicit LayoutFinder(const LayoutContext& context) : context_(context) {}

  Layout find(const orc::Type& type, const std::string& path, std::size_t depth) const {
    if (std::optional<Type> meant = meant_type(type)) return {.type = std::move(*meant)};
    if (type.getKind() == orc::LONG && attribute(type, kSparkType) == "timestamp_ntz") {
      return {.type = Type::temporal(Kind::timestamp, 6), .ticks = 1'000'000};
    }
    if (type.getKind() == orc::DATE) {
      return {.type = {.kind = Kind::date}, .clock = context_.clock_of_dates};
    }
    const auto* simple = std::ranges::find(kSimple, type.getKind(), &Simple::stored);
    if (simple != kSimple.end()) return {.type = {.kind = simple->kind}};
    if (type.getKind() == orc::DECIMAL) return decimal(type);
    if (type.getKind() != orc::TIMESTAMP && type.getKind() != orc::TIMESTAMP_INSTANT) {
      return nested(type, path, depth);
    }
    Layout timestamp;
    context_.guess_timestamp(timestamp, path, type.getKind() == orc::TIMESTAMP_INSTANT);
    return timestamp;
  }

 private:
  Layout decimal(const orc::Type& type) const {
    if (type.getPrecision() == 0) return {.type = Type::decimal(kMostDigits, kOldDecimalScale)};
    if (type.getPrecision() > kMostDigits || type.getScale() > type.getPrecision()) {
      throw context_.refusal.of_type(type.toString());
    }
    return {.type = Type::decimal(static_cast<int>(type.getPrecision()),
                                  static_cast<int>(type.getScale()))};
  }

  Layout nested(const orc::Type& type, const std::string& path, std::size_t depth) const {
    const orc::TypeKind kind = type.getKind();
    if (type.getSubtypeCount() == 0) throw context_.refusal.of_type(type.toString());
    // A map's entries are a level too.
    const std::size_t inner = depth + (kind == orc::MAP ? 2 : 1);
    context_.refusal.check_depth(inner - 1);
    Layout layout{.type = {.kind = kind == orc::LIST ? Kind::list : Kind::record}};
    if (kind == orc::UNION) {
      layout.type.children.push_back({"tag"});
      layout.children.push_back({.type = {.kind = Kind::int16}});
    }
    for (std::uint64_t i = 0; i < type.getSubtypeCount(); ++i) {
      const std::string name =
          kind == orc::STRUCT ? type.getFieldName(i) : fmt::format("field{}", i);
      context_.refusal.check_name(name);
      layout.type.children.push_back({name});
      layout.children.push_back(find(*type.getSubtype(i), fmt::format("{}.{}", path, name), inner));
    }
    adopt_children(layout);
    if (kind != orc::MAP) return layout;
    Layout map{.type = {.kind = Kind::map}};
    map.children.push_back(std::move(layout));
    adopt_children(map);
    return map;
  }

  const LayoutContext& context_;
};

}  // namespace

std::unique_ptr<orc::Type> orc_type(const Schema& schema) {
  std::unique_ptr<orc::Type> record = orc::createStructType();
  for (const Field& field : schema) record->addStructField(field.name, stored_type(field.type));
  return record;
}

Layout layout_of(const orc::Type& type, const std::string& column, const LayoutContext& context) {
  context.refusal.check_name(column);
  return LayoutFinder(context).find(type, column, 0);
}

}  // namespace dray::columnar
