#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace dray::cli {

struct TableColumn {
  std::vector<std::string> cells;  // The headings first.
  bool numeric = false;            // Aligned to the right.
};

// Aligns cells by their width on a terminal, with a rule below the first `headings` lines. Control
// characters and bytes that are not UTF-8 are escaped. A cell wider than `widest` is cut.
std::string render_table(const std::vector<TableColumn>& columns, std::size_t headings,
                         std::size_t widest = SIZE_MAX);

}  // namespace dray::cli
