#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace dray::mysql {

// As the mysql client defines them.
enum class SslMode : std::uint8_t { disabled, preferred, required, verify_ca, verify_identity };

struct Login {
  static constexpr unsigned kDefaultPort = 3306;

  std::string host;
  unsigned port = kDefaultPort;
  std::string user;  // Empty for the process's user.
  std::optional<std::string> password;
  std::string database;
  SslMode ssl_mode = SslMode::preferred;
  std::string ssl_ca;
};

struct TableUrl {
  Login login;
  std::string table;

  std::string name() const;  // The URL without the account.
};

// Reads mysql://user:password@host:port/database/table. Its errors repeat no part of the URL,
// since any part of a malformed one may be the password.
TableUrl parse_url(std::string_view url);

// The file's first line.
std::string read_password(const std::string& path);

// Fills in a missing user or password from ~/.my.cnf, then MYSQL_PWD.
void complete_account(Login& login);

}  // namespace dray::mysql
