#pragma once

#include <functional>
#include <memory>
#include <orc/Type.hh>
#include <string>

#include "formats/columnar/errors.h"
#include "formats/columnar/layout.h"

// ORC's types in our terms, and ours in ORC's.
namespace dray::columnar {

// A struct of the columns, which have their stored types.
std::unique_ptr<orc::Type> orc_type(const Schema& schema);

// Whether ORC lacks the type, so that values are stored as they are printed.
inline bool is_stored_as_text(const Type& type) {
  return type.kind == Kind::time || type.kind == Kind::duration;
}

// Hive 0.11 and 0.12 gave a decimal column no precision or scale. Later versions read it as this.
inline constexpr int kOldDecimalScale = 18;

struct LayoutContext {
  ColumnRefusal refusal;
  std::shared_ptr<const Clock> clock_of_dates;
  std::function<void(Layout& leaf, const std::string& path, bool instant)> guess_timestamp;
};

// A union becomes a record of `tag` and a member per alternative.
Layout layout_of(const orc::Type& type, const std::string& column, const LayoutContext& context);

}  // namespace dray::columnar
