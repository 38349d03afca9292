#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dray::mysql {

// As the mysql client defines them.
enum class SslMode : std::uint8_t { disabled, preferred, required, verify_ca, verify_identity };

// What a URL, an option, ~/.my.cnf or the environment may say about logging in.
enum class Part : std::uint8_t {
  host,
  port,
  socket,
  protocol,  // "tcp" or "socket"
  user,
  password,
  cleartext_password,  // "true" or "false"
  server_public_key,
  ssl_mode,
  ssl_ca,
  ssl_capath,
  ssl_crl,
  ssl_crlpath,
  ssl_cert,
  ssl_key,
  ssl_cipher,
  tls_version,
};
using Parts = std::map<Part, std::string>;

struct Login {
  static constexpr unsigned kDefaultPort = 3306;

  std::string host;
  unsigned port = kDefaultPort;
  std::string socket;  // If set, used instead of the host and port.
  std::string user;    // Empty for the process's user.
  std::optional<std::string> password;
  bool cleartext_password = false;  // The server may ask for the password itself.
  std::string database;
  SslMode ssl_mode = SslMode::preferred;
  Parts parts;  // Those that have no member above.
};

struct TableUrl {
  Login login;
  std::string table;               // Empty for a query.
  std::vector<std::string> notes;  // On what the URL asks for and dray does otherwise.

  std::string name() const;  // The URL without the account.
};

// `given` comes from the command. What it lacks comes from `stored`, as in the mysql client.
Login login_of(Parts given, Parts stored);

// Lets the authorities in `parts` be checked, unless it states an ssl_mode; then adds `weaker`.
void add_weaker(Parts& parts, Parts weaker);

// These return nothing for text that is not such a value.
std::optional<SslMode> ssl_mode_of(std::string_view text);
std::optional<unsigned> port_of(std::string_view text);
std::optional<bool> flag_of(std::string_view text);

}  // namespace dray::mysql
