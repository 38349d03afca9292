#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "dray/batch.h"

namespace dray::columnar {

class Clock;

inline constexpr std::int64_t kJulianDayOf1970 = 2'440'588;

// A leaf whose type the file leaves open. INT96 and ORC's timestamps have both the range of
// microseconds and the digits of nanoseconds; old writers of Parquet do not tell text from bytes.
struct Doubt {
  enum Finding : std::uint8_t {
    kFine = 1,  // It needs nanoseconds.
    kFar = 2,   // It lies outside their range.
    kNotText = 4,
  };
  static constexpr std::array kFindings = {kFine, kFar, kNotText};

  std::string path;
  unsigned found = 0;
  bool surveying = false;  // Values then add to `found`, in place of throwing Restart.
  Type seconds;            // The type of a timestamp's whole seconds.
};

// How a file holds the values of a column, or of a part of one.
struct Layout {
  enum class Form : std::uint8_t { plain, nothing, half_float, uuid, int96, spark_int96 };

  Type type;  // What they become.
  Form form = Form::plain;
  std::int64_t ticks = 1;              // In the file: per second, or for a date per day.
  std::shared_ptr<const Clock> clock;  // Null where dates and times are stored as they are meant.
  std::shared_ptr<Doubt> doubt;
  std::vector<Layout> children;

  // In Parquet: the definition level of a value (of a list's element), and a leaf's column.
  std::int16_t defined = 0;
  int column = -1;
};

// Gives a nested layout the types of its children, under the same names whoever wrote the file.
// A record has its members' names already. A map's child is a record of two.
void adopt_children(Layout& layout);

// Turns a leaf's values, typed as the file stores them, into `layout.type`. Decimals may come as
// little-endian numbers of any width, or as big-endian bytes. Adds a Fault for each value that does
// not fit, whose reason is a whole sentence. Throws Restart where a Doubt was guessed wrong.
Column refine(Column stored, const Layout& layout, std::vector<Fault>& faults);

// Adds a Fault for each of a map's entries whose key is NULL.
void check_keys(const Column& entries, std::vector<Fault>& faults);

// Points the faults from `first` on, which are among a list's elements, at the list's rows.
void blame_lists(const Column& list, std::vector<Fault>& faults, std::size_t first);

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
