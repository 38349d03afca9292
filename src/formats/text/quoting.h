#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "dray/batch.h"
#include "formats/text/dialect.h"
#include "formats/text/speller.h"

namespace dray::text {

// Spells csv, tsv and lines.
class Quoter final : public Speller {
 public:
  // `width` is the number of columns.
  Quoter(Dialect dialect, Spelling spelling, std::size_t width, bool has_header, bool crlf,
         InstructionSet set);

  Column replaced(const Column& column) const override;
  void check(const Batch& batch, std::vector<Fault>& faults) const override;
  Column fields_of(const Column& column, std::size_t index) const override;
  void append_name(std::string_view name, Bytes& out) const override;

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
  Spelling spelling_;
  bool has_header_;
  bool crlf_;
  bool blank_misleads_;
  InstructionSet set_;
  std::string specials_;
  std::string always_special_;  // Without the first byte of a longer delimiter.
};

}  // namespace dray::text
