#include "formats/text/hive_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "dray/text.h"
#include "formats/text/special_rows.h"

namespace dray::text::hive {
namespace {

void append_unescaped(std::string_view field, char escape, Bytes& out) {
  for (std::size_t at = 0; at < field.size(); ++at) {
    char byte = field[at];
    if (byte == escape && at + 1 < field.size()) {
      byte = field[++at];
      if (byte == 'n' || byte == 'r') byte = byte == 'n' ? '\n' : '\r';
    }
    out.append_value(byte);
  }
}

// Hive's later versions leave out the padding.
bool append_from_base64(std::string_view text, Bytes& out) {
  constexpr std::string_view kLetters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  static constexpr auto kValues = [&] {
    std::array<int, 256> values{};
    values.fill(-1);
    for (int value = 0; const unsigned char letter : kLetters) values[letter] = value++;
    return values;
  }();
  if (text.size() % 4 == 0 && text.ends_with('=')) text.remove_suffix(text.ends_with("==") ? 2 : 1);
  unsigned bits = 0;
  unsigned count = 0;
  for (const unsigned char letter : text) {
    if (kValues[letter] < 0) return false;
    bits = bits << 6 | static_cast<unsigned>(kValues[letter]);
    count += 6;
    if (count < 8) continue;
    count -= 8;
    out.append_value(static_cast<char>(bits >> count));
    bits &= (1U << count) - 1;
  }
  return bits == 0 && count < 6;
}

Type shape_of(Type type, const Spelling& spelling) {
  if (type.kind == Kind::binary) return type;
  if (!type.is_nested()) return {.kind = Kind::untyped, .spelling = spelling};
  for (Field& child : type.children) child.type = shape_of(child.type, spelling);
  return type;
}

// Each method appends one whole value, even to a field that is wrong.
class FieldReader {
 public:
  explicit FieldReader(const Dialect& dialect) : dialect_(&dialect) {}

  std::optional<Fault> read(std::string_view field, const Type& type, ColumnBuilder& out) {
    append(field, type, 0, out);
    return std::exchange(fault_, std::nullopt);
  }

 private:
  // Where the first item ends.
  std::size_t item_size(std::string_view items, std::size_t level) const {
    const char separator = dialect_->nested_separators[level];
    const std::optional<char> escape = dialect_->syntax.escape;
    std::size_t size = 0;
    while (size < items.size() && items[size] != separator) size += items[size] == escape ? 2 : 1;
    return std::min(size, items.size());
  }

  // Unset once there are no more.
  using Items = std::optional<std::string_view>;

  std::string_view take_item(Items& items, std::size_t level) const {
    const std::string_view all = items.value_or("");
    const std::size_t size = item_size(all, level);
    items = size < all.size() ? Items(all.substr(size + 1)) : std::nullopt;
    return all.substr(0, size);
  }

  void append(std::string_view field, const Type& type, std::size_t level, ColumnBuilder& out) {
    if (field == dialect_->null) return out.append_null();
    if (!type.is_nested()) return append_leaf(field, type, out);
    if (type.kind == Kind::record) return append_record(field, type, level, out);
    const Type& child = type.children[0].type;
    for (Items items = field; items && !field.empty();) {
      if (type.kind == Kind::list) {
        append(take_item(items, level), child, level + 1, out.child(0));
      } else {
        append_entry(take_item(items, level), child, level + 1, out.child(0));
      }
    }
    out.end_nested();
  }

  // Only the first separator counts, and a key without one has no value.
  void append_entry(Items entry, const Type& type, std::size_t level, ColumnBuilder& out) {
    const std::string_view key = take_item(entry, level);
    if (key == dialect_->null) fault_ = {.reason = "has a NULL as the key of a map"};
    append(key, type.children[0].type, level + 1, out.child(0));
    if (entry) {
      append(*entry, type.children[1].type, level + 1, out.child(1));
    } else {
      out.child(1).append_null();
    }
    out.end_nested();
  }

  void append_record(Items items, const Type& type, std::size_t level, ColumnBuilder& out) {
    bool fits = true;
    for (std::size_t i = 0; i < type.children.size(); ++i) {
      fits = items.has_value();
      append(take_item(items, level), type.children[i].type, level + 1, out.child(i));
    }
    out.end_nested();
    if (fits && !items) return;
    fault_ = {.reason = fmt::format("does not have the {} of its struct",
                                    counted(type.children.size(), "member")),
              .hint = "check -r collection_delimiter= and -r map_key_delimiter="};
  }

  void append_leaf(std::string_view field, const Type& type, ColumnBuilder& out) {
    scrap_.clear();
    if (type.kind == Kind::binary) {
      if (!append_from_base64(field, scrap_)) {
        fault_ = {
            .reason = "is not base64, as Hive writes binary values",
            .hint = "to keep the text as it is, give the column the type varchar in -r columns="};
      }
      field = scrap_.view();
    } else if (const std::optional<char> escape = dialect_->syntax.escape) {
      append_unescaped(field, *escape, scrap_);
      field = scrap_.view();
    }
    out.append_bytes(field);
  }

  const Dialect* dialect_;
  std::optional<Fault> fault_;
  Bytes scrap_;
};

}  // namespace

Column read_fields(const Column& fields, const Type& type, const Dialect& dialect,
                   const Spelling& spelling, std::vector<Fault>& faults) {
  const Type shape = shape_of(type, spelling);
  if (shape.kind == Kind::untyped) {
    const std::optional<char> escape = dialect.syntax.escape;
    Column text = !escape ? fields
                          : rewritten(fields, {&*escape, 1}, best_instructions(),
                                      [&](std::string_view field, Bytes& out) {
                                        append_unescaped(field, *escape, out);
                                      });
    text.type = shape;
    return text;
  }
  FieldReader reader(dialect);
  ColumnBuilder out(shape);
  for (std::size_t row = 0; row < fields.rows; ++row) {
    if (fields.is_null(row)) {
      out.append_null();
    } else if (std::optional<Fault> fault = reader.read(fields.text(row), shape, out)) {
      faults.emplace_back(std::move(*fault)).row = row;
    }
  }
  return out.finish();
}

}  // namespace dray::text::hive
