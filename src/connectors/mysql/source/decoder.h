#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "clients/mysql/result.h"
#include "dray/column.h"

namespace dray::mysql::source {

// The type that holds a field's values.
Type type_of(const ResultField& field);

// Turns a block of Result::read() into columns, one field after the other, so that each loop knows
// one type. The block must outlive it.
class RowDecoder {
 public:
  RowDecoder(const Bytes& block, std::size_t fields, bool keeps_zero_dates);

  std::size_t rows() const { return rows_.size(); }
  std::size_t longest_row() const { return longest_row_; }

  // The next field's values, for convert() to check and finish: text comes as bytes, and decimals
  // as text. So do dates, if one of them is not in the calendar.
  Column next(const ResultField& field);

 private:
  struct Row {
    const char* nulls;
    const char* end;
  };

  template <class OnValue>
  Buffer each_value(std::size_t width, OnValue on_value);
  template <class Value, class Read>
  Column fixed(const Type& type, std::size_t width, Read read);
  template <class Value>
  Column numbers(const Type& type);
  Column bytes(Kind kind);
  template <class Value>
  Column dates(Type type);
  Column dates_as_text(const Type& type);
  Column column_of(const ResultField& field);

  bool keeps_zero_dates_;
  std::vector<Row> rows_;
  std::size_t longest_row_ = 0;
  std::size_t field_ = 0;
  // For each row: where this field begins and ends.
  std::vector<const char*> starts_;
  std::vector<const char*> ends_;
};

}  // namespace dray::mysql::source
