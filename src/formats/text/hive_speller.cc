#include "formats/text/hive_speller.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <span>
#include <utility>

#include "dray/error.h"
#include "dray/values.h"
#include "formats/text/breaks.h"
#include "formats/text/special_rows.h"

namespace dray::text::hive {
namespace {

using Faults = std::vector<Fault>;

// All that numbers, booleans, dates and base64 are written with, apart from letters and digits.
constexpr std::string_view kValueSymbols = "+-.: /=";
constexpr std::string_view kOtherFormat = "write parquet or orc";

Column base64_of(const Column& bytes) {
  ColumnBuilder out({.kind = Kind::string});
  for (std::size_t row = 0; row < bytes.rows; ++row) {
    bytes.is_null(row) ? out.append_null() : out.append_bytes(to_base64(bytes.text(row)));
  }
  return out.finish();
}

Column as_untyped(Column text, const Spelling& spelling) {
  text.type = {.kind = Kind::untyped, .spelling = spelling};
  return text;
}

// Hive reads a timestamp with an offset as NULL, so an instant is written as its zone's clocks show
// it. They show some times twice.
Column clock_readings(const Column& instants, const Spelling& spelling, Faults& faults) {
  Column readings = instants;
  readings.type.instant = false;
  if (spelling.time_zone.empty()) return to_text(readings);
  readings = convert(as_untyped(to_text(instants, spelling), spelling), readings.type, faults);
  const Column text = to_text(readings);
  Faults twice;
  convert(as_untyped(text, spelling), instants.type, twice);
  for (const Fault& fault : twice) {
    faults.push_back(
        {.row = fault.row,
         .reason = fmt::format("is a time that clocks in {} showed twice", spelling.time_zone),
         .hint = "give a fixed offset as -w time_zone, or leave it out for UTC"});
  }
  return text;
}

void blame_parents(const Column& parent, Faults& children, Faults& faults) {
  for (Fault& fault : children) {
    if (parent.type.kind != Kind::record) {
      const std::span offsets(parent.offsets.as<std::int32_t>(), parent.rows + 1);
      const auto next = std::ranges::upper_bound(offsets, static_cast<std::int32_t>(fault.row));
      if (next == offsets.begin() || next == offsets.end()) continue;
      fault.row = static_cast<std::size_t>(next - offsets.begin() - 1);
    }
    if (!parent.is_null(fault.row)) faults.push_back(std::move(fault));
  }
}

class HiveSpeller final : public Speller {
 public:
  HiveSpeller(Dialect dialect, Spelling spelling, bool has_header, InstructionSet set)
      : dialect_(std::move(dialect)),
        null_(dialect_.null.value_or("")),
        escape_(dialect_.syntax.escape),
        spelling_(std::move(spelling)),
        breaks_(dialect_.syntax.delimiter, set),
        has_header_(has_header),
        set_(set) {}

  Column replaced(const Column& column) const override {
    return dialect_.replacement ? replaced(column, 0, breaks_) : column;
  }

  void check(const Batch& batch, Faults& faults) const override {
    for (std::size_t i = 0; i < batch.columns.size(); ++i) {
      if (!may_refuse(batch.columns[i].type)) continue;
      const std::size_t before = faults.size();
      spell_column(batch.columns[i], i, faults);
      for (Fault& fault : std::span(faults).subspan(before)) fault.column = i;
    }
  }

  Column fields_of(const Column& column, std::size_t index) const override {
    Faults none;  // check() has had those rows taken out.
    return with_nulls(spell_column(column, index, none));
  }

  void append_name(std::string_view name, Bytes& out) const override {
    ColumnBuilder names({.kind = Kind::string});
    names.append_bytes(name);
    Faults faults;
    out.append(spell_text(replaced(names.finish()), breaks_, faults).text(0));
    if (faults.empty()) return;
    throw Error(Code::usage, "",
                fmt::format("the name {} {}", dray::quoted(name), faults[0].reason),
                "rename it in --select, or give -w header=false");
  }

 private:
  bool may_refuse(const Type& type) const {
    if (type.is_nested() || (type.instant && !spelling_.time_zone.empty())) return true;
    return is_text(type) ? !escape_ : may_break_values(breaks_);
  }

  // Whether a value that is not text could hold a break, or the escape.
  bool may_break_values(const Breaks& breaks) const {
    return std::ranges::any_of(specials_of(breaks), [](unsigned char byte) {
      return std::isalnum(byte) != 0 || kValueSymbols.find(static_cast<char>(byte)) != SIZE_MAX;
    });
  }

  std::string specials_of(const Breaks& breaks) const {
    return escape_ ? breaks.first_bytes() + *escape_ : breaks.first_bytes();
  }

  // A reader cuts a map's entry at its first separator, so a value may hold more: k:12:00:00.
  bool may_hold_key_separator(const Type& value) const {
    return !value.is_nested() && !(escape_ && is_text(value));
  }

  Column replaced(Column column, std::size_t level, const Breaks& outer,
                  bool is_entry = false) const {
    if (is_text(column.type)) return outer.replaced(column, dialect_.replacement.value_or(""));
    for (std::size_t i = 0; i < column.children.size(); ++i) {
      Column& child = column.children[i];
      const bool spared = is_entry && i == 1 && may_hold_key_separator(child.type);
      const Breaks breaks = spared ? outer : outer.with(dialect_.nested_separators[level]);
      child = replaced(child, level + 1, breaks, column.type.kind == Kind::map);
    }
    return column;
  }

  // These keep a NULL as one.
  Column spell_column(const Column& column, std::size_t index, Faults& faults) const {
    Column fields = spell(replaced(column), 0, breaks_, faults);
    if (index > 0 || has_header_ || column.type.width() > 0) return fields;
    return guarded(fields, "\xEF\xFE\xFF", begins_with_mark, "a byte-order mark", faults);
  }

  Column spell(const Column& column, std::size_t level, const Breaks& breaks,
               Faults& faults) const {
    if (column.type.is_nested()) return spell_nested(column, level, breaks, faults);
    if (is_text(column.type)) return spell_text(column, breaks, faults);
    const Column text = column.type.is_bytes() ? base64_of(column)
                        : column.type.instant  ? clock_readings(column, spelling_, faults)
                                               : to_text(column);
    // Hive undoes escapes only in strings.
    if (may_break_values(breaks)) refuse_breaks(text, breaks, "choose other delimiters", faults);
    return text;
  }

  Column spell_text(Column text, const Breaks& breaks, Faults& faults) const {
    if (escape_) {
      text = escaped(text, breaks, *escape_);
    } else {
      refuse_breaks(
          text, breaks,
          "give -w 'escape=\\' if the table is ESCAPED BY it, or -w replace_delimiters=", faults);
    }
    if (dialect_.null_is_explicit) return text;
    const auto is_null = [this](std::string_view field) { return field == null_; };
    return guarded(text, null_.substr(0, 1), is_null, "NULL", faults);
  }

  Column escaped(const Column& text, const Breaks& breaks, char escape) const {
    return rewritten(text, specials_of(breaks), set_, [&](std::string_view value, Bytes& out) {
      for (; !value.empty(); value.remove_prefix(1)) {
        const char byte = value[0];
        if (byte == escape || breaks.length_at(value) > 0) out.append_value(escape);
        out.append_value(byte == '\n' ? 'n' : byte == '\r' ? 'r' : byte);
      }
    });
  }

  void refuse_breaks(const Column& text, const Breaks& breaks, std::string_view hint,
                     Faults& faults) const {
    SpecialRows special(text, specials_of(breaks), set_);
    for (std::size_t row = 0; special.any() && row < text.rows; ++row) {
      if (!special.holds(row)) continue;
      const std::string_view value = text.text(row);
      const bool holds_escape = escape_ && value.find(*escape_) != value.npos;
      if (!holds_escape && !breaks.occur_in(value)) continue;
      faults.push_back({row, 0, "holds a delimiter or a line end", std::string(hint)});
    }
  }

  // Escapes or refuses the fields that would be read as `other`. Those hold one of the `bytes`.
  template <class Misleads>
  Column guarded(const Column& fields, std::string_view bytes, const Misleads& misleads,
                 std::string_view other, Faults& faults) const {
    if (escape_) {
      return rewritten(fields, bytes, set_, [&](std::string_view field, Bytes& out) {
        if (misleads(field)) out.append_value(*escape_);
        out.append(field);
      });
    }
    SpecialRows special(fields, bytes, set_);
    for (std::size_t row = 0; special.any() && row < fields.rows; ++row) {
      if (!special.holds(row) || !misleads(fields.text(row))) continue;
      faults.push_back({row, 0, fmt::format("cannot be told from {}", other),
                        "give -w 'escape=\\' if the table is ESCAPED BY it"});
    }
    return fields;
  }

  Column spell_nested(const Column& column, std::size_t level, const Breaks& outer,
                      Faults& faults) const {
    const Breaks breaks = outer.with(dialect_.nested_separators[level]);
    Faults inner;
    std::vector<Column> children;
    for (const Column& child : column.children) {
      children.push_back(column.type.kind == Kind::map
                             ? spell_entries(child, level + 1, breaks, inner)
                             : with_nulls(spell(child, level + 1, breaks, inner)));
    }
    blame_parents(column, inner, faults);
    const Column fields = joined(column, children, level);
    for (std::size_t row = 0; row < column.rows; ++row) {
      if (column.is_null(row)) continue;
      if (fields.text(row) == null_ && !dialect_.null_is_explicit) {
        faults.push_back({row, 0, "has a lone NULL, and Hive would read NULL for what holds it",
                          std::string(kOtherFormat)});
      } else if (column.type.kind == Kind::list && fields.text(row).empty() &&
                 column.offset(row + 1) > column.offset(row)) {
        faults.push_back({row, 0, "has a list of one empty item, which Hive would read as empty",
                          std::string(kOtherFormat)});
      }
    }
    return fields;
  }

  Column spell_entries(const Column& entries, std::size_t level, const Breaks& outer,
                       Faults& faults) const {
    const Breaks breaks = outer.with(dialect_.nested_separators[level]);
    const Column& values = entries.children[1];
    const bool strict = !may_hold_key_separator(values.type);
    const std::array halves = {
        with_nulls(spell(entries.children[0], level + 1, breaks, faults)),
        with_nulls(spell(values, level + 1, strict ? breaks : outer, faults))};
    for (std::size_t row = 0; row < entries.rows; ++row) {
      if (halves[0].text(row) != null_) continue;
      faults.push_back({row, 0, "has a key that cannot be told from NULL", "set another -w null="});
    }
    return joined(entries, halves, level);
  }

  Column joined(const Column& parent, std::span<const Column> children, std::size_t level) const {
    const bool is_record = parent.type.kind == Kind::record;
    ColumnBuilder out({.kind = Kind::line});
    Bytes field;
    for (std::size_t row = 0; row < parent.rows; ++row) {
      field.clear();
      const std::size_t items =
          is_record ? children.size() : parent.offset(row + 1) - parent.offset(row);
      for (std::size_t i = 0; i < items; ++i) {
        if (i > 0) field.append_value(dialect_.nested_separators[level]);
        field.append(is_record ? children[i].text(row) : children[0].text(parent.offset(row) + i));
      }
      parent.is_null(row) ? out.append_null() : out.append_bytes(field.view());
    }
    return out.finish();
  }

  Column with_nulls(const Column& fields) const {
    if (!fields.has_nulls() || null_.empty()) return fields;
    ColumnBuilder out(fields.type);
    for (std::size_t row = 0; row < fields.rows; ++row) {
      out.append_bytes(fields.is_null(row) ? std::string_view(null_) : fields.text(row));
    }
    return out.finish();
  }

  Dialect dialect_;
  std::string null_;
  std::optional<char> escape_;
  Spelling spelling_;
  Breaks breaks_;  // Of a whole field.
  bool has_header_;
  InstructionSet set_;
};

}  // namespace

std::unique_ptr<Speller> make_speller(Dialect dialect, Spelling spelling, bool has_header,
                                      InstructionSet set) {
  return std::make_unique<HiveSpeller>(std::move(dialect), std::move(spelling), has_header, set);
}

}  // namespace dray::text::hive
