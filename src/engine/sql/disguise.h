#pragma once

#include <vector>

#include "dray/column.h"

// Values that DuckDB cannot hold travel through it in another form:
//
//  - Decimals past 38 digits and nanosecond durations, as a record of one binary member, whose
//    name gives the type and whose bytes sort as the values do.
//  - Bytes that are not UTF-8 in a line, as the last 128 private-use characters.
namespace dray::sql {

bool is_opaque(const Type& type);
Type disguised(const Type& type);
Column disguised(const Column& column);

// DuckDB would take a zero date for a day long ago. That does no harm only if it is passed on.
void refuse_zero_dates(const Column& column, const std::string& name);

// What a query's inputs held, and so its results may.
struct Disguises {
  bool lines = false;
  bool zero_dates = false;
  bool variants = false;
  bool documents = false;  // JSON that is no variant.
  std::vector<Type> opaque;

  void add(const Schema& inputs);
  Type revealed(const Type& type) const;
};

// `type` is Disguises::revealed() of the column's.
Column revealed(const Column& column, const Type& type);

}  // namespace dray::sql
