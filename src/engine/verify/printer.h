#pragma once

#include <cstdint>
#include <mutex>
#include <unordered_set>
#include <vector>

#include "dray/read_back.h"
#include "engine/verify/matcher.h"

namespace dray::verifying {

// Some rows of a batch, and what stands for each.
struct Prints {
  RowList rows;
  std::vector<Print> prints;
  std::vector<UInt128> hashes;

  template <class Keeps>
  void keep_if(Keeps keeps) {
    std::size_t kept = 0;
    for (std::size_t at = 0; at < rows.size(); ++at) {
      if (!keeps(at)) continue;
      rows[kept] = rows[at];
      prints[kept] = prints[at];
      hashes[kept++] = hashes[at];
    }
    rows.resize(kept);
    prints.resize(kept);
    hashes.resize(kept);
  }
};

// Hashes the rows of both sides under one random seed. Thread-safe.
class Printer {
 public:
  explicit Printer(std::vector<std::size_t> scope);

  // `key` may be null. Leaves out the target's rows beyond the scope, so the job's come first.
  Prints print(Matcher::Side side, const Batch& batch, const ReadBackPlan::Key* key);

 private:
  void group_by(const ReadBackPlan::Key& key, const Batch& batch, Prints& prints) const;
  void apply_scope(Matcher::Side side, const Batch& batch, Prints& prints);

  std::uint64_t seed_;
  std::vector<std::size_t> scope_;
  std::mutex mutex_;
  std::unordered_set<std::uint64_t> in_scope_;
};

}  // namespace dray::verifying
