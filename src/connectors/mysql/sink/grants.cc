#include "connectors/mysql/sink/grants.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "connectors/mysql/definition.h"
#include "dray/text.h"

namespace dray::mysql {
namespace {

using Privileges = std::set<std::string, std::less<>>;

constexpr auto kNone = std::string::npos;

// GRANT SELECT, INSERT ON `shop`.* TO `etl`@`%`
struct Line {
  bool revokes = false;
  Privileges privileges;
  std::optional<std::string> databases;  // A name or a pattern; nothing for all.
  std::string grantee;
};

Privileges privileges_in(std::string_view list) {
  if (trimmed(list) == "ALL PRIVILEGES") {
    list = "SELECT,INSERT,UPDATE,DELETE,CREATE,ALTER,DROP,LOCK TABLES,TRIGGER";
  }
  const std::vector<std::string> names = split_list(list, ',');
  return {names.begin(), names.end()};
}

// Nothing for a line about a role, a table or columns.
std::optional<Line> parse_line(std::string_view text) {
  const std::string mask = masked(text);
  const std::size_t on = mask.find(" ON ");
  const std::size_t past_scope = mask.find(".* ", on);
  if (past_scope == kNone) return std::nullopt;
  const std::size_t list = mask.find(' ');
  Line line{.revokes = text.starts_with("REVOKE "),
            .privileges = privileges_in(text.substr(list, on - list))};
  const std::string_view scope = trimmed(text.substr(on + 4, past_scope - on - 4));
  if (scope != "*") {
    if (!scope.starts_with('`')) return std::nullopt;
    line.databases = quoted_parts(scope, '`').at(0);
  }
  const std::size_t grantee = mask.find(' ', past_scope + 3) + 1;
  line.grantee = text.substr(grantee, mask.find(' ', grantee) - grantee);
  return line;
}

// How many bytes come before the pattern's first wildcard, or nothing if it does not match.
std::optional<std::size_t> closeness(std::string_view pattern, const std::string& database) {
  std::size_t first_wildcard = kNone;
  std::string glob;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '%' || pattern[at] == '_') {
      first_wildcard = std::min(first_wildcard, at);
      glob += pattern[at] == '%' ? '*' : '?';
      continue;
    }
    if (pattern[at] == '\\' && at + 1 < pattern.size()) ++at;
    glob += {'\\', pattern[at]};
  }
  if (fnmatch(glob.c_str(), database.c_str(), 0) != 0) return std::nullopt;
  return first_wildcard;
}

// Of a grantee's grants that match a database, the server obeys only the closest.
class ClosestGrant {
 public:
  void offer(std::size_t closeness, Privileges privileges) {
    if (closeness == closeness_) {
      std::erase_if(privileges_,
                    [&](const std::string& name) { return !privileges.contains(name); });
    } else if (closeness > closeness_) {
      closeness_ = closeness;
      privileges_ = std::move(privileges);
    }
  }

  const Privileges& privileges() const { return privileges_; }

 private:
  std::optional<std::size_t> closeness_;
  Privileges privileges_;
};

}  // namespace

Grants::Grants(Connection& connection, const std::string& database) {
  const bool has_wildcards =
      connection.kind() != ServerKind::mysql || connection.value("SELECT @@partial_revokes") == "0";
  std::map<std::string, ClosestGrant> by_grantee;
  for (const Row& row : connection.query("SHOW GRANTS")) {
    std::optional<Line> line = parse_line(row[0].value_or(""));
    if (!line) continue;
    if (!line->databases) {
      held_.merge(line->privileges);
    } else if (line->revokes) {  // From a global grant, which the server lists first.
      if (line->databases != database) continue;
      for (const std::string& name : line->privileges) held_.erase(name);
    } else if (!has_wildcards) {
      if (line->databases == database) by_grantee[line->grantee].offer(kNone, line->privileges);
    } else if (const auto close = closeness(*line->databases, database)) {
      by_grantee[line->grantee].offer(*close, line->privileges);
    }
  }
  for (const auto& [grantee, grant] : by_grantee) {
    held_.insert(grant.privileges().begin(), grant.privileges().end());
  }
}

}  // namespace dray::mysql
