#include "clients/mysql/login.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "dray/error.h"
#include "dray/text.h"

namespace dray::mysql {
namespace {

constexpr auto kSslModes = std::to_array<std::string_view>(
    {"disabled", "preferred", "required", "verify_ca", "verify_identity"});

std::optional<std::string> take(Parts& parts, Part part) {
  auto node = parts.extract(part);
  return node ? std::optional(std::move(node.mapped())) : std::nullopt;
}

// Where Debian's, Red Hat's and the makers' own packages put it.
std::string usual_socket() {
  for (const char* path :
       {"/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock", "/tmp/mysql.sock"}) {
    struct stat status{};
    if (stat(path, &status) == 0 && S_ISSOCK(status.st_mode)) return path;
  }
  return {};
}

// Whether the command asks for a socket or for TCP, if it settles that.
void settle_protocol(Parts& given) {
  const auto host = given.find(Part::host);
  if (given.contains(Part::socket)) {
    if (host != given.end() && host->second != "localhost") {
      throw Error(Code::usage, "", "a socket is given, and a host that is not localhost",
                  "write mysql://user@localhost/database/table");
    }
    given[Part::host] = "localhost";
    given[Part::protocol] = "socket";
  } else if (given.contains(Part::port)) {
    given[Part::protocol] = "tcp";
  }
}

void take_server(Parts& parts, Login& login) {
  const std::optional<std::string> host = take(parts, Part::host);
  const std::optional<std::string> port = take(parts, Part::port);
  const std::optional<std::string> socket = take(parts, Part::socket);
  const std::optional<std::string> protocol = take(parts, Part::protocol);
  if (!host && !socket) {
    throw Error(Code::usage, "", "the MySQL URL names no host, and ~/.my.cnf no host or socket",
                "write it as mysql://user@host/database/table");
  }
  login.host = host.value_or("localhost");
  if (port) login.port = port_of(*port).value_or(login.port);
  if (login.host == "localhost" && protocol != "tcp") {
    login.socket = socket ? *socket : usual_socket();
  }
}

}  // namespace

std::string TableUrl::name() const {
  const std::string path = login.database + (table.empty() ? "" : "/" + table);
  if (!login.socket.empty())
    return fmt::format("mysql://localhost/{}?socket={}", path, login.socket);
  const bool ipv6 = login.host.find(':') != std::string::npos;
  return fmt::format("mysql://{}:{}/{}", ipv6 ? "[" + login.host + "]" : login.host, login.port,
                     path);
}

void add_weaker(Parts& parts, Parts weaker) {
  if (parts.contains(Part::ssl_ca) || parts.contains(Part::ssl_capath)) {
    const bool identity = ssl_mode_of(weaker[Part::ssl_mode]) == SslMode::verify_identity;
    parts.emplace(Part::ssl_mode, identity ? "verify_identity" : "verify_ca");
  }
  parts.merge(weaker);
}

Login login_of(Parts given, Parts stored) {
  settle_protocol(given);
  add_weaker(given, std::move(stored));
  Login login;
  take_server(given, login);
  login.user = take(given, Part::user).value_or("");
  login.password = take(given, Part::password);
  login.cleartext_password = take(given, Part::cleartext_password) == "true";
  login.ssl_mode =
      ssl_mode_of(take(given, Part::ssl_mode).value_or("")).value_or(SslMode::preferred);
  if (login.ssl_mode == SslMode::preferred && !login.socket.empty()) {
    login.ssl_mode = SslMode::disabled;  // Nobody can listen in.
  } else if (login.ssl_mode == SslMode::preferred && login.cleartext_password) {
    login.ssl_mode = SslMode::required;
  }
  login.parts = std::move(given);
  return login;
}

std::optional<SslMode> ssl_mode_of(std::string_view text) {
  std::string name = lower(text);
  std::ranges::replace(name, '-', '_');
  // MariaDB's driver has names of its own.
  if (name == "disable" || name == "false") return SslMode::disabled;
  if (name == "trust") return SslMode::required;
  if (name == "verify_full" || name == "true") return SslMode::verify_identity;
  const auto* found = std::ranges::find(kSslModes, name);
  if (found == kSslModes.end()) return std::nullopt;
  return static_cast<SslMode>(found - kSslModes.begin());
}

std::optional<unsigned> port_of(std::string_view text) {
  std::uint16_t number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || rest != text.end() || number == 0) return std::nullopt;
  return number;
}

std::optional<bool> flag_of(std::string_view text) {
  const std::string word = lower(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  return std::nullopt;
}

}  // namespace dray::mysql
