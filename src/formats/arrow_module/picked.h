#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "dray/format.h"
#include "formats/arrow_module/layout.h"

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

// Hands out splits that are known beforehand.
std::unique_ptr<Splitter> splitter_of(std::vector<Split> splits);

}  // namespace dray::columnar
