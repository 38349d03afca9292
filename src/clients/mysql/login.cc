#include "clients/mysql/login.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "dray/error.h"
#include "dray/text.h"

namespace dray::mysql {
namespace {

constexpr auto kNone = std::string_view::npos;

[[noreturn]] void refuse_url(const std::string& problem) {
  throw Error(Code::usage, "", "the MySQL URL " + problem,
              "write it as mysql://user:password@host:port/database/table, with %40 for @, %2F "
              "for / and %3F for ? in a name; give options with -w");
}

// A percent sign that begins no escape stands for itself.
std::string percent_decoded(std::string_view text) {
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned byte = 0;
    if (text[at] == '%' && digits.size() == 2 &&
        std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end()) {
      if (byte == 0) refuse_url("holds a zero byte");
      out += static_cast<char>(byte);
      at += 2;
    } else {
      out += text[at];
    }
  }
  return out;
}

void parse_server(std::string_view server, Login& login) {
  const bool bracketed = server.starts_with('[');
  const std::size_t end = server.find(bracketed ? ']' : ':');
  if (bracketed && end == kNone) refuse_url("does not close its IPv6 address with ]");
  login.host = percent_decoded(bracketed ? server.substr(1, end - 1) : server.substr(0, end));
  if (login.host.empty()) refuse_url("names no host");
  const std::string_view port = end == kNone ? "" : server.substr(bracketed ? end + 1 : end);
  if (port.empty()) return;
  std::uint16_t number = 0;
  const auto [rest, error] = std::from_chars(port.begin() + 1, port.end(), number);
  if (port[0] != ':' || error != std::errc() || rest != port.end() || number == 0) {
    refuse_url("has a port that is not a number from 1 to 65535");
  }
  login.port = number;
}

std::optional<std::string> read_small_file(const std::string& path) {
  constexpr std::size_t kLargest = std::size_t{64} << 10;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"),
                                                             std::fclose);
  if (!file) return std::nullopt;
  std::string text(kLargest, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (std::ferror(file.get()) != 0) return std::nullopt;
  return text;
}

// The value of a line in an option file: without its comment and quotes, and unescaped.
std::string option_value(std::string_view text) {
  char quote = 0;
  std::size_t end = 0;
  for (; end < text.size() && (quote != 0 || text[end] != '#'); ++end) {
    if (quote != 0 && text[end] == '\\') {
      ++end;
    } else if (text[end] == quote) {
      quote = 0;
    } else if (quote == 0 && (text[end] == '"' || text[end] == '\'')) {
      quote = text[end];
    }
  }
  text = trimmed(text.substr(0, end));
  if (text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0]) {
    text = text.substr(1, text.size() - 2);
  }
  std::string value;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool escape = text[at] == '\\' && at + 1 < text.size();
    const std::size_t known = escape ? std::string_view("btnrs\\\"'").find(text[at + 1]) : kNone;
    value += known == kNone ? text[at] : "\b\t\n\r \\\"'"[known];
    if (known != kNone) ++at;
  }
  return value;
}

// Connector/C could read the file, but would also obey its reconnect and init-command.
Login read_option_file() {
  Login found;
  const char* home = secure_getenv("HOME");
  if (home == nullptr) return found;
  bool in_client_group = false;
  const std::string text = read_small_file(fmt::format("{}/.my.cnf", home)).value_or("");
  for (const std::string& line : split_list(text, '\n')) {
    if (line.starts_with('[')) in_client_group = lower(line).starts_with("[client]");
    const std::size_t equals = line.find('=');
    if (!in_client_group || equals == kNone) continue;
    const std::string_view key = trimmed(std::string_view(line).substr(0, equals));
    if (key == "user") found.user = option_value(line.substr(equals + 1));
    if (key == "password") found.password = option_value(line.substr(equals + 1));
  }
  return found;
}

}  // namespace

std::string TableUrl::name() const {
  const std::string host = login.host.find(':') == kNone ? login.host : "[" + login.host + "]";
  return fmt::format("mysql://{}:{}/{}/{}", host, login.port, login.database, table);
}

TableUrl parse_url(std::string_view url) {
  TableUrl parsed;
  Login& login = parsed.login;
  url.remove_prefix(url.find("://") + 3);
  // Up to the last @, so that a password may be pasted with its / ? # and @ unescaped.
  const std::size_t at = url.rfind('@');
  if (url.find('?', at == kNone ? url.find('/') : at) != kNone) refuse_url("has a ? part");
  if (at != kNone) {
    const std::size_t colon = std::min(url.find(':'), at);
    if (url.substr(0, colon).find_first_of("/?") != kNone) refuse_url("has an @ after its host");
    login.user = percent_decoded(url.substr(0, colon));
    if (colon < at) login.password = percent_decoded(url.substr(colon + 1, at - colon - 1));
    url.remove_prefix(at + 1);
  }
  const std::size_t first = url.find('/');
  const std::size_t last = url.rfind('/');
  if (first == kNone || url.find('/', first + 1) != last || first + 1 == last ||
      last + 1 == url.size()) {
    refuse_url("must end in /database/table");
  }
  parse_server(url.substr(0, first), login);
  login.database = percent_decoded(url.substr(first + 1, last - first - 1));
  parsed.table = percent_decoded(url.substr(last + 1));
  return parsed;
}

std::string read_password(const std::string& path) {
  const std::optional<std::string> text = read_small_file(path);
  if (!text) throw system_error(path, "read the password");
  return text->substr(0, text->find_first_of("\r\n"));
}

void complete_account(Login& login) {
  if (!login.user.empty() && login.password) return;
  const Login stored = read_option_file();
  if (login.user.empty()) login.user = stored.user;
  if (!login.password) login.password = stored.password;
  if (const char* password = secure_getenv("MYSQL_PWD"); password != nullptr && !login.password) {
    login.password = password;
  }
}

}  // namespace dray::mysql
