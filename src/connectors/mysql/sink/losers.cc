#include "connectors/mysql/sink/losers.h"

#include <algorithm>
#include <string>

#include "connectors/mysql/sink/wire_rows.h"
#include "dray/error.h"

namespace dray::mysql {

void Losers::add(std::string_view row) {
  if (++added_ * (sizeof(UInt128) + sizeof(std::uint64_t)) > memory_) {
    throw Error(Code::limit, "option on_duplicate", "there are too many duplicates to remember",
                "raise memory, or use on_duplicate=first on the rows in reverse order");
  }
  const std::size_t size = row.size();
  spool_.write({reinterpret_cast<const char*>(&size), sizeof size});
  spool_.write(row);
}

void Losers::settle(const std::function<bool(std::string_view row)>& counts) {
  digests_.reserve(added_);
  std::string row;
  for (std::uint64_t at = 0; at < spool_.size(); at += sizeof(std::size_t) + row.size()) {
    throw_if_stopped();
    std::size_t size = 0;
    spool_.read_at(at, reinterpret_cast<char*>(&size), sizeof size);
    row.resize(size);
    spool_.read_at(at + sizeof size, row.data(), size);
    if (counts(row)) digests_.push_back(digest_of_row(row));
  }
  std::ranges::sort(digests_);
  settled_ = true;
}

bool Losers::take(std::string_view row) {
  const auto equal = std::ranges::equal_range(digests_, digest_of_row(row));
  return !equal.empty() && taken_[equal.begin() - digests_.begin()]++ < equal.size();
}

}  // namespace dray::mysql
