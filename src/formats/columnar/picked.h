#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "dray/format.h"
#include "formats/columnar/layout.h"

namespace dray::columnar {

// The columns of a file that the `columns` option asks for, or all.
struct Picked {
  Schema schema;
  std::vector<std::size_t> positions;  // In the file.
  std::vector<Layout> layouts;
};

// `layout_at` is asked only for picked columns, so that one of an unknown type can be left out.
Picked pick(const std::string& file, const std::vector<std::string>& names, const Options& options,
            const std::function<Layout(std::size_t position)>& layout_at);

// The layouts of those of the picked columns.
std::vector<const Layout*> layouts_of(const Picked& picked,
                                      const std::vector<std::size_t>& columns);

// Turns the columns that a reader decodes into batches, and values that do not fit into rejects.
class BatchMaker {
 public:
  // `index` is the column's among those asked for.
  using Decode = std::function<Column(std::size_t index, std::vector<Fault>& faults)>;

  // `rows_before` gives the number of the file's rows before the split, and may outlive this.
  BatchMaker(const Picked& picked, const std::vector<std::size_t>& columns, std::string file,
             std::function<std::uint64_t()> rows_before);

  Batch make(std::size_t rows, const Decode& decode);

 private:
  Schema schema_;
  std::shared_ptr<const Origin> origin_;
  Place next_place_ = 0;
};

// The row groups or stripes of a file. Each that has rows is a split.
class RowGroups {
 public:
  // Throws std::runtime_error for a count that cannot be right.
  void add(std::uint64_t rows);

  std::unique_ptr<Splitter> split(std::uint64_t file_bytes) const;
  static std::size_t group_of(const Split& split) { return std::stoul(split.where); }
  std::uint64_t rows_before(std::size_t group) const { return rows_before_.at(group); }

 private:
  std::vector<std::uint64_t> rows_before_{0};  // Each group, and the end.
};

// Hands out splits that are known beforehand.
std::unique_ptr<Splitter> splitter_of(std::vector<Split> splits);

}  // namespace dray::columnar
