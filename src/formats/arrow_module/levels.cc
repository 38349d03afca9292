#include "formats/arrow_module/levels.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <stdexcept>

#include "dray/error.h"

namespace dray::columnar {
namespace {

void append_repeat(Bytes& out, std::uint32_t value, std::size_t count, int width) {
  append_varint(out, count << 1);
  out.append({reinterpret_cast<const char*>(&value), static_cast<std::size_t>(width + 7) / 8});
}

// Takes a multiple of eight values.
void append_packed(Bytes& out, std::span<const std::uint32_t> values, int width) {
  if (values.empty()) return;
  append_varint(out, values.size() / 8 << 1 | 1);
  char* next = out.extend(values.size() / 8 * width);
  std::uint64_t bits = 0;
  int held = 0;
  for (const std::uint32_t value : values) {
    bits |= std::uint64_t{value} << held;
    held += width;
    if (held >= 32) {
      next = store(next, static_cast<std::uint32_t>(bits));
      bits >>= 32;
      held -= 32;
    }
  }
  store(next, bits);
}

// A flat column's validity bits are its definition levels, already packed.
LeafPart flat_part(const Column& column) {
  Bytes runs;
  if (!column.has_nulls()) {
    if (column.rows > 0) append_repeat(runs, 1, column.rows, 1);
  } else {
    const std::size_t groups = column.rows / 8;
    if (groups > 0) append_varint(runs, groups << 1 | 1);
    runs.append(column.validity.view().substr(0, groups));
    for (std::size_t row = groups * 8; row < column.rows; ++row) {
      append_repeat(runs, column.is_null(row) ? 0 : 1, 1, 1);
    }
  }
  return {.values = column, .slots = column.rows, .definition = runs.finish()};
}

constexpr std::uint32_t kEnded = std::numeric_limits<std::uint32_t>::max();

// The slots at one depth of a column.
struct Slots {
  RowList rows;  // kEnded below a NULL or an empty list.
  RowList definition;
  RowList repetition;
  std::uint32_t max_definition = 0;
  std::uint32_t max_repetition = 0;

  void add(std::uint32_t row, std::uint32_t defined, std::uint32_t repeated) {
    rows.push_back(row);
    definition.push_back(defined);
    repetition.push_back(repeated);
  }
};

void end_at_nulls(const Column& column, bool required, Slots& slots) {
  if (!required) ++slots.max_definition;
  for (std::size_t i = 0; i < slots.rows.size(); ++i) {
    if (slots.rows[i] == kEnded) continue;
    if (!column.is_null(slots.rows[i])) {
      slots.definition[i] = slots.max_definition;
    } else if (required) {
      throw Error(Code::internal, "", "a map has a NULL key");
    } else {
      slots.rows[i] = kEnded;
    }
  }
}

Slots elements_of(const Column& list, const Slots& slots) {
  Slots inner{.max_definition = slots.max_definition + 1,
              .max_repetition = slots.max_repetition + 1};
  for (std::size_t i = 0; i < slots.rows.size(); ++i) {
    const std::uint32_t row = slots.rows[i];
    if (row == kEnded || list.offset(row) == list.offset(row + 1)) {
      inner.add(kEnded, slots.definition[i], slots.repetition[i]);
      continue;
    }
    for (std::size_t element = list.offset(row); element < list.offset(row + 1); ++element) {
      inner.add(static_cast<std::uint32_t>(element), inner.max_definition,
                element == list.offset(row) ? slots.repetition[i] : inner.max_repetition);
    }
  }
  return inner;
}

Buffer encoded(const RowList& levels, std::uint32_t max_level) {
  Bytes runs;
  if (max_level > 0) append_runs(runs, levels, static_cast<int>(std::bit_width(max_level)));
  return runs.finish();
}

void shred_nested(const Column& column, bool required, Slots slots, std::vector<LeafPart>& leaves) {
  end_at_nulls(column, required, slots);
  if (column.type.kind == Kind::record) {
    for (const Column& child : column.children) shred_nested(child, false, slots, leaves);
  } else if (column.type.kind == Kind::list) {
    shred_nested(column.children[0], false, elements_of(column, slots), leaves);
  } else if (column.type.kind == Kind::map) {
    const Slots entries = elements_of(column, slots);
    shred_nested(column.children[0].children[0], true, entries, leaves);
    shred_nested(column.children[0].children[1], false, entries, leaves);
  } else {
    std::erase(slots.rows, kEnded);
    leaves.push_back({take(column, slots.rows), slots.definition.size(),
                      encoded(slots.repetition, slots.max_repetition),
                      encoded(slots.definition, slots.max_definition)});
  }
}

void require(bool agreed) {
  if (!agreed) throw std::runtime_error("the levels of a column contradict each other");
}

// The innermost list around a node: the node has a row for each of that list's elements.
struct Within {
  std::int16_t defined = 0;
  std::int16_t depth = 0;
};

// Calls `visit` with the levels of each slot that lies in one of the node's rows.
template <class Visit>
void for_each_slot(const LeafRows& leaf, Within within, Visit visit) {
  for (std::size_t i = 0; i < leaf.definition.size(); ++i) {
    if (leaf.definition[i] < within.defined) continue;
    visit(leaf.definition[i], leaf.repetition.empty() ? 0 : leaf.repetition[i]);
  }
}

// The node's rows and their validity.
Column outline(const LeafRows& leaf, Within within, int defined) {
  Column column;
  ValidityBuilder validity;
  for_each_slot(leaf, within, [&](int definition, int repetition) {
    if (repetition > within.depth) return;
    if (definition < defined) validity.set_null(column.rows);
    ++column.rows;
  });
  column.validity = validity.finish(column.rows);
  return column;
}

template <class T>
Buffer spread_fixed(const Column& dense, const Column& shape) {
  Bytes values;
  char* out = values.extend(shape.rows * sizeof(T));
  std::size_t next = 0;
  for (std::size_t row = 0; row < shape.rows; ++row) {
    const T present = shape.is_null(row) ? 0 : 1;
    out = store(out, static_cast<T>(dense.value<T>(next) * present));
    next += present;
  }
  return values.finish();
}

// Gives each NULL its slot.
Column spread(const Column& dense, Column shape) {
  shape.type = dense.type;
  switch (dense.type.width()) {
    case 1:
      shape.values = spread_fixed<std::uint8_t>(dense, shape);
      return shape;
    case 4:
      shape.values = spread_fixed<std::uint32_t>(dense, shape);
      return shape;
    case 8:
      shape.values = spread_fixed<std::uint64_t>(dense, shape);
      return shape;
    default:
      break;
  }
  Bytes offsets;
  char* out = store(offsets.extend((shape.rows + 1) * sizeof(std::int32_t)), std::int32_t{0});
  for (std::size_t row = 0, next = 0; row < shape.rows; ++row) {
    next += shape.is_null(row) ? 0 : 1;
    out = store(out, dense.offsets.as<std::int32_t>()[next]);
  }
  shape.offsets = offsets.finish();
  shape.values = dense.values;
  return shape;
}

class Assembler {
 public:
  Assembler(std::span<const LeafRows> leaves, std::vector<Fault>& faults)
      : leaves_(leaves), faults_(faults) {}

  // Each node takes its shape from the first leaf below it.
  Column node(const Layout& layout, Within within) {
    if (layout.children.empty()) return leaf(layout, within);
    return layout.type.kind == Kind::record ? record(layout, within) : list(layout, within);
  }

 private:
  Column leaf(const Layout& layout, Within within) {
    const LeafRows& rows = leaves_[next_leaf_++];
    if (rows.values.rows == rows.definition.size()) return refine(rows.values, layout, faults_);
    return refine(spread(rows.values, outline(rows, within, layout.defined)), layout, faults_);
  }

  Column record(const Layout& layout, Within within) {
    Column column = outline(leaves_[next_leaf_], within, layout.defined);
    column.type = layout.type;
    for (const Layout& child : layout.children) {
      require(column.children.emplace_back(node(child, within)).rows == column.rows);
    }
    return column;
  }

  Column list(const Layout& layout, Within within) {
    Column column = outline(leaves_[next_leaf_], within, layout.defined - 1);
    column.type = layout.type;
    const Within inner{layout.defined, static_cast<std::int16_t>(within.depth + 1)};
    Bytes offsets;
    std::int32_t elements = 0;
    for_each_slot(leaves_[next_leaf_], within, [&](int definition, int repetition) {
      if (repetition <= within.depth) offsets.append_value(elements);
      if (repetition <= inner.depth && definition >= inner.defined) ++elements;
    });
    offsets.append_value(elements);
    column.offsets = offsets.finish();
    require(column.offset(0) == 0);

    const std::size_t first_fault = faults_.size();
    const Column& child = column.children.emplace_back(node(layout.children[0], inner));
    require(child.rows == column.offset(column.rows));
    if (layout.type.kind == Kind::map) check_keys(child, faults_);
    blame_lists(column, faults_, first_fault);
    return column;
  }

  std::span<const LeafRows> leaves_;
  std::vector<Fault>& faults_;
  std::size_t next_leaf_ = 0;
};

}  // namespace

void append_varint(Bytes& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.append_value(static_cast<std::uint8_t>(value | 0x80));
  out.append_value(static_cast<std::uint8_t>(value));
}

void append_runs(Bytes& out, std::span<const std::uint32_t> values, int width) {
  constexpr std::size_t kGroup = 8;
  constexpr std::size_t kWorthARun = 24;
  std::size_t written = 0;
  for (std::size_t at = 0; at < values.size();) {
    const bool in_tail = values.size() - at < kGroup;
    const std::size_t probe = std::min(at + kWorthARun, values.size()) - 1;
    std::size_t end = at + 1;
    if (in_tail || (values[at] == values[probe] && values[at] == values[at + kGroup - 1])) {
      while (end < values.size() && values[end] == values[at]) ++end;
    }
    if (!in_tail && end <= probe) {
      at += kGroup;
      continue;
    }
    append_packed(out, values.subspan(written, at - written), width);
    append_repeat(out, values[at], end - at, width);
    written = at = end;
  }
  append_packed(out, values.subspan(written), width);
}

void shred(const Column& column, std::vector<LeafPart>& leaves) {
  if (!column.type.is_nested()) {
    leaves.push_back(flat_part(column));
    return;
  }
  Slots slots;
  for (std::uint32_t row = 0; row < column.rows; ++row) slots.add(row, 0, 0);
  shred_nested(column, false, std::move(slots), leaves);
}

Column assemble(const Layout& layout, std::span<const LeafRows> leaves,
                std::vector<Fault>& faults) {
  return Assembler(leaves, faults).node(layout, {});
}

}  // namespace dray::columnar
