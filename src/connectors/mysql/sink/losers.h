#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "dray/settings.h"
#include "dray/stream.h"
#include "dray/type.h"

namespace dray::mysql {

// The rows that a survey found to lose to later ones, each from WireRows::encode_row(). They are
// known by their contents, since a query need not give its rows in the same order twice.
class Losers {
 public:
  explicit Losers(const Settings& settings) : spool_(settings.temp_dir), memory_(settings.memory) {}

  void add(std::string_view row);
  // Ends the survey. Only rows for which `counts` is true remain.
  void settle(const std::function<bool(std::string_view row)>& counts);
  bool is_settled() const { return settled_; }

  // Whether this row lost. Of equal rows it is the earlier ones that did, so each answers once.
  bool take(std::string_view row);
  void put_all_back() { taken_.assign(digests_.size(), 0); }

 private:
  TempFile spool_;
  std::size_t memory_;
  std::size_t added_ = 0;
  bool settled_ = false;
  std::vector<UInt128> digests_;      // Sorted.
  std::vector<std::uint64_t> taken_;  // Counted at the first of equal digests.
};

}  // namespace dray::mysql
