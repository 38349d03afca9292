#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "dray/batch.h"

namespace dray::text {

// Turns values into fields that read back as those values. Thread-safe.
class Speller {
 public:
  virtual ~Speller() = default;

  // The values after `replace_delimiters`, which the other methods apply themselves.
  virtual Column replaced(const Column& column) const = 0;
  // Adds a Fault for each value that has no such field.
  virtual void check(const Batch& batch, std::vector<Fault>& faults) const = 0;
  // For column number `index`. The result's validity means nothing.
  virtual Column fields_of(const Column& column, std::size_t index) const = 0;
  // Throws Code::usage for a name that cannot be written.
  virtual void append_name(std::string_view name, Bytes& out) const = 0;
};

}  // namespace dray::text
