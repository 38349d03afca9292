#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dray/batch.h"
#include "formats/text/dialect.h"

namespace dray::text {

// Turns values into fields that read back as those values. Thread-safe.
class Quoter {
 public:
  // `width` is the number of columns.
  Quoter(Dialect dialect, std::size_t width, bool has_header, bool crlf, InstructionSet set);

  const Dialect& dialect() const { return dialect_; }

  // Whether some values cannot be written, so that check() is needed.
  bool may_refuse() const { return !dialect_.syntax.quote; }
  // Takes all the columns, from to_text().
  void check(std::span<const Column> texts, std::vector<Fault>& faults) const;
  // For column number `index`, from to_text(); `is_text` says that it was text before. Returns it
  // as it is where every value stands for itself. The result's validity means nothing.
  Column fields_of(const Column& text, std::size_t index, bool is_text) const;

  // Throws Code::usage for a name that cannot be written.
  void append_name(std::string_view name, Bytes& out) const;

 private:
  // Whether a value with a byte of `specials_` would end its field or record early.
  bool breaks_field(std::string_view value) const;
  // Whether a value without one would be read as something else.
  bool misleads(std::string_view value, std::size_t index) const;
  // Rules that out for a whole column, at a fraction of the cost.
  bool may_mislead(const Column& text, std::size_t index) const;
  void check_column(const Column& text, std::size_t index, std::vector<Fault>& faults) const;
  void append_protected(std::string_view value, Bytes& out) const;

  Dialect dialect_;
  bool has_header_;
  bool crlf_;
  bool blank_misleads_;
  InstructionSet set_;
  std::string specials_;
  std::string always_special_;  // Without the first byte of a longer delimiter.
};

}  // namespace dray::text
