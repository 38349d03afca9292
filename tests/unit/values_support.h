#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dray/values.h"

namespace dray {

using Texts = std::vector<std::optional<std::string>>;

inline Type type_named(const std::string& name) { return parse_columns("x " + name).at(0).type; }

inline Column text_column(const Texts& texts, const Spelling& spelling = {}) {
  ColumnBuilder builder(Type{.kind = Kind::untyped, .spelling = spelling});
  for (const auto& text : texts) text ? builder.append_bytes(*text) : builder.append_null();
  return builder.finish();
}

inline Texts texts_of(const Column& column, const Spelling& spelling = {}) {
  const Column text = to_text(column, spelling);
  Texts texts(text.rows);
  for (std::size_t row = 0; row < text.rows; ++row) {
    if (!text.is_null(row)) texts[row] = text.text(row);
  }
  return texts;
}

}  // namespace dray
