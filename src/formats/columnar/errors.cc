#include "formats/columnar/errors.h"

#include <fmt/format.h>

#include <algorithm>

#include "dray/values.h"

namespace dray::columnar {

Error damaged(const std::string& file, std::string_view format, std::string_view detail) {
  return {Code::bad_input, file,
          fmt::format("is cut, damaged or not {}: {}", format, detail.substr(0, detail.find('\n'))),
          "check that it was written and copied to its end"};
}

std::size_t max_block_bytes(const Settings& settings) {
  return std::max(settings.memory, settings.max_record_bytes + settings.batch_bytes);
}

Error too_large(const std::string& file, std::size_t limit) {
  return {Code::limit, file,
          fmt::format("has a block that must be read whole and is larger than {} MiB", limit >> 20),
          "raise --memory, or write the file in smaller batches or pages"};
}

Error row_too_large(const std::string& file, std::size_t limit) {
  return {Code::limit, file, fmt::format("has a row of more than {} MiB", limit >> 20),
          limit < kMaxRecordBytes ? "raise --memory"
                                  : "leave the large column out with -r columns=..."};
}

ColumnRefusal::ColumnRefusal(const std::string& file, std::string_view column)
    : where_(file + ", column " + dray::quoted(column)) {}

Error ColumnRefusal::because(std::string problem, Code code) const {
  return {code, where_, std::move(problem), "name the other columns with -r columns=..."};
}

Error ColumnRefusal::of_type(std::string_view type) const {
  return because(fmt::format("dray cannot carry the type {} exactly", type));
}

void ColumnRefusal::check_name(std::string_view name) const {
  if (!is_utf8(name)) throw because("has a name that is not UTF-8");
}

void ColumnRefusal::check_depth(std::size_t depth) const {
  if (depth < kMaxNesting) return;
  throw because(fmt::format("is nested more than {} deep", kMaxNesting), Code::limit);
}

}  // namespace dray::columnar
