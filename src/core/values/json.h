#pragma once

#include <string_view>
#include <vector>

#include "core/values/problem.h"

namespace dray::values {

// Writes the values of a column, which must outlive it, as to_json() does.
class JsonWriter {
 public:
  explicit JsonWriter(const Column& column);

  void append(Bytes& out, std::size_t row) const;

 private:
  void append_quoted(Bytes& out, std::size_t row) const;
  void append_record(Bytes& out, std::size_t row) const;
  void append_collection(Bytes& out, std::size_t row) const;
  void append_entry(Bytes& out, std::size_t row) const;

  const Column& column_;
  Column text_;
  std::vector<JsonWriter> children_;
  std::vector<Buffer> names_;
};

// Each value as a document, in a column of a bytes type. A NULL is kept, or else written `null`.
Column write_json(const Column& column, const Type& type, bool keep_nulls);

// Appends UTF-8 text, which must be followed by padding, as a JSON string.
void append_json_string(Bytes& out, std::string_view text);

// The rows that to_json() would change: NaN, infinities and bytes that are not UTF-8, at any depth.
Refusals unfit_for_json(const Column& column);

// The rows of a bytes column that are not UTF-8.
Refusals not_utf8(const Column& column);

// Takes JSON documents apart into the shape of `type`, with text for each single value. Rows of
// another shape are refused.
Column unpack_json(const Column& documents, const Type& type, Refusals& refusals);

}  // namespace dray::values
