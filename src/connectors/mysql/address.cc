#include "connectors/mysql/address.h"

#include <algorithm>
#include <set>

#include "connectors/mysql/options.h"
#include "connectors/mysql/shards.h"
#include "dray/error.h"
#include "dray/text.h"

namespace dray::mysql {
namespace {

SslMode ssl_mode_of(const Options& options) {
  if (options.has(kSslCa) && !options.has(kSslMode)) return SslMode::verify_ca;
  const std::vector<std::string> names = split_list(kSslMode.choices, '|');
  const auto mode =
      static_cast<SslMode>(std::ranges::find(names, options.choice(kSslMode)) - names.begin());
  if (options.has(kSslCa) && mode < SslMode::verify_ca) {
    throw Error(Code::usage, "option ssl_ca", "this ssl_mode checks no certificate",
                "use ssl_mode=VERIFY_CA or VERIFY_IDENTITY");
  }
  return mode;
}

void complete(Login& login, const Options& options) {
  login.ssl_mode = ssl_mode_of(options);
  login.ssl_ca = options.text(kSslCa);
  if (options.has(kPasswordFile)) login.password = read_password(options.text(kPasswordFile));
  complete_account(login);
}

}  // namespace

Address address_of(const Endpoint& endpoint) {
  if (endpoint.options.count(kConnections) == 0) {
    throw Error(Code::usage, "option connections", "dray needs at least 1");
  }
  // A password may hold braces.
  const std::string& url = endpoint.url;
  const std::size_t at = url.rfind('@');
  const std::size_t host = at == std::string::npos ? url.find("://") + 3 : at + 1;
  Address address;
  std::set<std::string> names;
  for (const std::string& place : expand_shards(url.substr(host))) {
    TableUrl& shard = address.shards.emplace_back(parse_url(url.substr(0, host) + place));
    complete(shard.login, endpoint.options);
    if (!names.insert(shard.name()).second) {
      throw Error(Code::usage, shard.name(), "the URL names this shard twice");
    }
  }
  address.name = names.size() == 1 ? *names.begin() : "mysql://" + url.substr(host);
  return address;
}

std::vector<std::vector<std::size_t>> by_server(const Address& address) {
  std::vector<std::vector<std::size_t>> servers;
  for (std::size_t position = 0; position < address.shards.size(); ++position) {
    const Login& login = address.shards[position].login;
    auto server = std::ranges::find_if(servers, [&](const std::vector<std::size_t>& known) {
      const Login& other = address.shards[known[0]].login;
      return other.host == login.host && other.port == login.port;
    });
    if (server == servers.end()) server = servers.emplace(server);
    server->push_back(position);
  }
  return servers;
}

}  // namespace dray::mysql
