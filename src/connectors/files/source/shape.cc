#include "connectors/files/source/shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "connectors/files/side_by_side.h"
#include "connectors/files/source/partition_types.h"
#include "connectors/files/source/partitions.h"
#include "dray/error.h"
#include "dray/text.h"

namespace dray::files {
namespace {

[[noreturn]] void refuse_columns(const Shape& shape, const OpenFile& file, std::string_view name,
                                 bool is_extra, std::string_view noun) {
  throw Error(Code::bad_input, file.file.name,
              is_extra ? fmt::format("it has the {} {}, which {} lacks", noun, dray::quoted(name),
                                     shape.first_file)
                       : fmt::format("it lacks the {} {}, which {} has", noun, dray::quoted(name),
                                     shape.first_file),
              "files must agree on their columns; choose those that do with a glob, or fill the "
              "gaps with -r union_by_name=true");
}

// The position in `found` of each of `wanted`.
std::vector<std::size_t> match_names(const std::vector<std::string>& wanted,
                                     const std::vector<std::string>& found, const Shape& shape,
                                     const OpenFile& file, std::string_view noun) {
  std::vector<std::size_t> positions;
  std::vector<bool> taken(found.size());
  for (const std::string& name : wanted) {
    const auto fits = [&](std::size_t at) { return !taken[at] && same_name(found[at], name); };
    std::size_t at = positions.size();
    if (at >= found.size() || !fits(at)) {
      for (at = 0; at < found.size() && !fits(at);) ++at;
    }
    if (at == found.size()) refuse_columns(shape, file, name, false, noun);
    taken[at] = true;
    positions.push_back(at);
  }
  const auto extra = static_cast<std::size_t>(std::ranges::find(taken, false) - taken.begin());
  if (extra < found.size()) refuse_columns(shape, file, found[extra], true, noun);
  return positions;
}

// The digits that the values of a whole or decimal type may have before the point.
int whole_digits(const Type& type) {
  if (type.kind == Kind::decimal) return type.precision - type.scale;
  if (type.width() == 8) return type.is_unsigned() ? 20 : 19;
  return type.width() == 4 ? 10 : static_cast<int>(type.width()) * 2 + 1;
}

// A type that holds the values of both, if there is one; else the first.
Type wider(const Type& first, const Type& other) {
  constexpr int kMostDigits = 76;
  const auto both = [&](auto is) { return is(first) && is(other); };
  const auto is_exact = [](const Type& t) { return t.is_integer() || t.kind == Kind::decimal; };
  const auto is_number = [](const Type& t) {
    return t.kind >= Kind::int8 && t.kind <= Kind::decimal;
  };
  if (first == other) return first;
  if (first.is_integer() && other.is_integer()) {
    const Type& larger = other.width() > first.width() ? other : first;
    if (first.is_unsigned() == other.is_unsigned()) return larger;
    if (first.kind != Kind::uint64 && other.kind != Kind::uint64) return {.kind = Kind::int64};
  }
  if (both(is_exact)) {
    const int scale = std::max(first.scale, other.scale);
    const int digits = std::max(whole_digits(first), whole_digits(other)) + scale;
    return digits <= kMostDigits ? Type::decimal(digits, scale) : first;
  }
  if (both(is_number)) return {.kind = Kind::float64};
  const bool is_finer =
      first.kind == other.kind && first.instant == other.instant && other.scale > first.scale;
  const bool is_text = other.kind == Kind::string && !first.is_bytes();
  return is_finer || is_text ? other : first;
}

void add_partition_columns(Shape& shape) {
  shape.stored = shape.schema.size();
  for (const std::string& name : shape.partition_names) {
    if (!find_field(shape.schema, name)) shape.schema.push_back({name, {.kind = Kind::untyped}});
  }
}

// Gathers columns by name, in the order in which they first appear.
struct Union {
  void add(const Schema& columns, const std::string& file) {
    for (const auto& [name, type, nullable] : columns) {
      const auto [entry, is_new] = positions.try_emplace(lower(name), schema.size());
      if (is_new) schema.push_back({name, type});
      schema[entry->second].type = wider(schema[entry->second].type, type);
    }
    if (schema.size() <= kMaxColumns) return;
    throw Error(Code::limit, file,
                fmt::format("with this file, the source has more than {} columns", kMaxColumns));
  }

  Schema schema;
  std::unordered_map<std::string, std::size_t> positions;
};

}  // namespace

Shape Shape::of(const OpenFile& first) {
  if (!first.has_columns()) return {};
  Shape shape{.schema = first.decoder->schema(),
              .partition_names = names_of(partitions_of(first.file.name)),
              .first_file = first.file.name};
  add_partition_columns(shape);
  return shape;
}

Shape Shape::union_of(const OpenFile& first, const std::vector<SourceFile>& files,
                      const FileOpener& opener) {
  constexpr std::size_t kAtOnce = 256;
  Union stored;
  Union partitions;
  for (std::size_t start = 0; start < files.size(); start += kAtOnce) {
    std::vector<Schema> found(std::min(kAtOnce, files.size() - start));
    side_by_side(found.size(), [&](std::size_t i) {
      throw_if_stopped();
      const SourceFile& file = files[start + i];
      if (file.name == first.file.name) {
        if (first.has_columns()) found[i] = first.decoder->schema();
      } else if (const auto opened = file.is_empty() ? nullptr : opener.open(file)) {
        if (opened->has_columns()) found[i] = opened->decoder->schema();
      }
    });
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (found[i].empty()) continue;
      const std::string& name = files[start + i].name;
      stored.add(found[i], name);
      for (const Partition& folder : partitions_of(name)) partitions.add({{folder.name}}, name);
    }
  }
  for (const Field& field : declared_in(opener.options)) {
    if (find_field(stored.schema, field.name)) continue;
    throw Error(Code::bad_input, first.file.name,
                "no file has a field for the column " + dray::quoted(field.name),
                "leave it out of -r columns=, or set -r delimiter=");
  }
  Shape shape{.schema = std::move(stored.schema),
              .partition_names = dray::names_of(partitions.schema),
              .first_file = first.file.name,
              .is_union = true};
  add_partition_columns(shape);
  return shape;
}

void Shape::type_partitions(const Schema& declared) {
  for (const Field& field : declared) {
    const std::optional<std::size_t> at = find_field(schema, field.name);
    if (at && *at >= stored) schema[*at].type = field.type;
  }
}

Schema Shape::stored_columns() const {
  return {schema.begin(), schema.begin() + static_cast<std::ptrdiff_t>(stored)};
}

std::vector<std::optional<std::size_t>> Shape::match(const OpenFile& file) const {
  const Schema& held = file.decoder->schema();
  if (!is_union) {
    std::vector<std::string> names = dray::names_of(schema);
    names.resize(stored);
    const auto positions = match_names(names, dray::names_of(held), *this, file, "column");
    match_names(partition_names, names_of(partitions_of(file.file.name)), *this, file,
                "partition folder");
    return {positions.begin(), positions.end()};
  }
  std::unordered_map<std::string, std::size_t> in_file;
  for (const Field& field : held) {
    if (in_file.try_emplace(lower(field.name), in_file.size()).second) continue;
    throw Error(Code::bad_input, file.file.name,
                "two of its columns are named " + dray::quoted(field.name),
                "read it without union_by_name");
  }
  std::vector<std::optional<std::size_t>> positions(stored);
  for (std::size_t at = 0; at < stored; ++at) {
    const auto found = in_file.find(lower(schema[at].name));
    if (found != in_file.end()) positions[at] = found->second;
  }
  return positions;
}

}  // namespace dray::files
