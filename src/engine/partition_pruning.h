#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dray/options.h"
#include "dray/partition_filter.h"
#include "engine/steps/row_function.h"

namespace dray {

// Rules out partitions by those terms of the job's `where` that need no other column.
//
// A partition column is text whose type is guessed, and the type may decide the result: '10' > '9'
// holds for numbers only. So a term is computed under each type that the column could get, and
// where they disagree, nothing is ruled out.
class PartitionPruning final : public PartitionFilter {
 public:
  PartitionPruning(const Options& job_options, std::size_t memory);

  std::optional<std::vector<bool>> keeps(const std::vector<std::string>& names,
                                         const std::vector<Column>& columns) override;
  bool holds_with(const Schema& stored) override;

  // Lets the source's types cover the values of the partitions that it left out.
  void remind(TypedSource& source) const;

 private:
  struct Term {
    std::string text;
    std::set<std::string> words;  // In lower case: all that could name a column.
  };
  struct Parts {
    std::vector<std::string> names;  // In lower case.
    std::vector<Column> columns;
  };
  using Verdicts = std::vector<bool>;

  std::optional<std::vector<Guess>> guess(const Parts& parts);
  bool apply(const Term& term, const Parts& parts, const std::vector<Guess>& guesses,
             Verdicts& kept);
  bool agrees_under_own_types(const Term& term, const Parts& parts, const Verdicts& verdicts);
  std::optional<Verdicts> compute(const Term& term, const Parts& parts,
                                  const std::vector<Guess>& guesses);

  std::vector<Term> terms_;
  Calculator calculator_;
  std::map<std::string, std::vector<Column>> seen_;  // By column.
  std::map<std::string, Guess> guesses_;
  std::set<std::string> decisive_;     // The words of the terms that have ruled out a part.
  std::set<std::string> partly_seen_;  // Columns that came to light after that.
};

}  // namespace dray
