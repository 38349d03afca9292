#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <unordered_set>

#include "formats/text/sample.h"

namespace dray::text {

// The names that a header may hold.
class KnownNames {
 public:
  void add(std::string_view name);
  bool empty() const { return exact_.empty(); }

  // Whether the row holds names and nothing else, in any letter case.
  bool fill(const SampleRow& row) const;
  // Whether it holds any, even as "Order Id" for order_id.
  bool occur_in(const SampleRow& row) const;

 private:
  std::unordered_set<std::string> exact_;
  std::unordered_set<std::string> loose_;
};

// The most common number of fields; of two as common, `expected`, or else the larger.
std::size_t usual_width(std::span<const SampleRow> rows, std::size_t expected = 0);

struct DelimiterGuess {
  std::string delimiter;
  std::string rival;  // Another that fits as many lines, if there is one.
};

// Which of kUsualDelimiters fits the lines from `start` on. The dialect's own wins where none
// does, and a tie if `favoured`. `width` is the number of fields that `columns` gives, or 0.
DelimiterGuess guess_delimiter(const TextInput& input, Dialect dialect, Position start,
                               const KnownNames& names, std::size_t width, bool favoured);

}  // namespace dray::text
