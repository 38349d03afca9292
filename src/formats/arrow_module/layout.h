#pragma once

#include <cstdint>
#include <vector>

#include "dray/batch.h"

namespace dray::columnar {

// How a file holds the values of a column, or of a part of one.
struct Layout {
  enum class Form : std::uint8_t { plain, nothing, half_float, uuid, int96 };

  Type type;  // What they become.
  Form form = Form::plain;
  std::int64_t ticks = 1;  // In the file: per second, or for a date per day.
  std::vector<Layout> children;

  // In Parquet: the definition level of a value (of a list's element), and a leaf's column.
  std::int16_t defined = 0;
  int column = -1;
};

// Turns a leaf's values, typed as the file stores them, into `layout.type`. Decimals may come as
// little-endian numbers of any width, or as big-endian bytes. Adds a Fault for each value that does
// not fit, whose reason is a whole sentence. Throws Restart where INT96 needs nanoseconds.
Column refine(Column stored, const Layout& layout, std::vector<Fault>& faults);

// Points the faults from `first` on, which are among a list's elements, at the list's rows.
void blame_lists(const Column& list, std::vector<Fault>& faults, std::size_t first);

bool needs_nanoseconds(std::string_view int96);

// The digits of the unit that Arrow and Parquet are given for a time's scale: 0, 3, 6 or 9.
inline int unit_digits(const Type& type) { return (type.scale + 2) / 3 * 3; }

// Calls `use` with a function that turns our ticks into a unit of that many digits. Each divides
// by a constant, which is several times faster than by a variable.
template <class Use>
auto with_unit(int digits, Use use) {
  if (digits == 0) return use([](std::int64_t ticks) { return ticks / 1'000'000; });
  if (digits == 3) return use([](std::int64_t ticks) { return ticks / 1'000; });
  return use([](std::int64_t ticks) { return ticks; });
}

}  // namespace dray::columnar
