#include "connectors/mysql/sink/staging_names.h"

#include <fmt/format.h>

namespace dray::mysql {
namespace {

// A start that leaves room for the rest of a name, and sorts after the table's name.
std::string start_after(const std::string& table) {
  constexpr int kMostCharacters = 33;  // Of 64.
  int characters = 0;
  for (std::size_t at = 0; at < table.size(); ++at) {
    if ((table[at] & 0xC0) == 0x80 || ++characters <= kMostCharacters) continue;
    return table.substr(0, at) + (static_cast<unsigned char>(table[at]) < '~' ? "~" : "\uFFFD");
  }
  return table;
}

}  // namespace

StagingNames::StagingNames(const Session& session, std::string_view id) {
  // MariaDB's swap needs the target to be the first table that RENAME locks.
  const bool after_target = session.kind() == ServerKind::mariadb;
  const std::string start =
      fmt::format("{}_dray_{}_", after_target ? start_after(session.table()) : "", id);
  staging = start + "new";
  old = start + "old";
  pending = start + "pending";
  done = start + "done";
}

}  // namespace dray::mysql
