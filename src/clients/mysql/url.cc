#include "clients/mysql/url.h"

#include <algorithm>
#include <charconv>

#include "clients/mysql/jdbc.h"
#include "dray/error.h"
#include "dray/text.h"

namespace dray::mysql {
namespace {

constexpr auto kNone = std::string_view::npos;

// Removes "user:password@", which ends at `at`.
void take_account(std::string_view& text, std::size_t at, Parts& parts) {
  if (at == kNone) return;
  const std::size_t colon = std::min(text.find(':'), at);
  if (text.substr(0, colon).find_first_of("/?") != kNone) refuse_url("has an @ after its host");
  if (colon > 0) parts[Part::user] = percent_decoded(text.substr(0, colon));
  if (colon < at) parts[Part::password] = percent_decoded(text.substr(colon + 1, at - colon - 1));
  text.remove_prefix(at + 1);
}

// Those that hosting services and SQLAlchemy put there.
void take_properties(std::string_view query, Parts& parts) {
  for (const std::string& pair : split_list(query, '&')) {
    const std::size_t equals = std::min(pair.find('='), pair.size());
    std::string name = lower(pair.substr(0, equals));
    std::erase_if(name, [](char letter) { return letter == '-' || letter == '_'; });
    const std::string value = percent_decoded(pair.substr(std::min(equals + 1, pair.size())));
    if ((name == "socket" || name == "unixsocket") && !value.empty()) {
      parts[Part::socket] = value;
    } else if (name == "sslca" && !value.empty()) {
      parts[Part::ssl_ca] = value;
    } else if (name == "sslmode" && ssl_mode_of(value)) {
      parts[Part::ssl_mode] = value;
    } else {
      refuse_url("has a ? part that is not a socket, ssl-mode or ssl-ca");
    }
  }
}

void parse_server(std::string_view server, Parts& parts) {
  if (server.find_first_of(",(") != kNone) {
    throw Error(Code::usage, "", "the MySQL URL lists hosts, or gives one in parentheses",
                "name the one server to use as host:port; shards are written {a,b}");
  }
  const bool bracketed = server.starts_with('[');
  const std::size_t end = server.find(bracketed ? ']' : ':');
  if (bracketed && end == kNone) refuse_url("does not close its IPv6 address with ]");
  const std::string host =
      percent_decoded(bracketed ? server.substr(1, end - 1) : server.substr(0, end));
  if (!host.empty()) parts[host.starts_with('/') ? Part::socket : Part::host] = host;
  const std::string_view port = end == kNone ? "" : server.substr(bracketed ? end + 1 : end);
  if (port.empty()) return;
  if (port[0] != ':' || !port_of(port.substr(1))) {
    refuse_url("has a port that is not a number from 1 to 65535");
  }
  parts[Part::port] = port.substr(1);
}

}  // namespace

Url parse_url(std::string_view url) {
  const std::string scheme = lower(url.substr(0, url.find("://")));
  url.remove_prefix(scheme.size() + 3);
  Url parsed{.is_jdbc = scheme.starts_with("jdbc:")};
  // Up to the last @, so that a password may be pasted with its / ? # and @ unescaped. In a JDBC
  // URL, it is the properties that hold those.
  take_account(url, url.substr(0, parsed.is_jdbc ? url.find('?') : kNone).rfind('@'), parsed.parts);
  const std::size_t question = url.find('?');
  parsed.place = url.substr(0, question);
  const std::string_view query = question == kNone ? "" : url.substr(question + 1);
  if (!parsed.is_jdbc) {
    take_properties(query, parsed.parts);
    return parsed;
  }
  if (parsed.place.find_first_of(";=&") != kNone) {
    throw Error(Code::usage, "", "the JDBC URL has properties before its ?",
                "write it as jdbc:mysql://host:port/database?name=value&name=value");
  }
  take_jdbc_properties(query, scheme == "jdbc:mariadb" ? Driver::mariadb : Driver::mysql, parsed);
  return parsed;
}

Place parse_place(std::string_view place) {
  const auto next = [&place] {
    const std::string_view piece = place.substr(0, place.find('/'));
    place.remove_prefix(std::min(piece.size() + 1, place.size()));
    return piece;
  };
  Place parsed;
  parse_server(next(), parsed.parts);
  parsed.database = percent_decoded(next());
  if (place.find('/') != kNone) refuse_url("must end in /database/table");
  parsed.table = percent_decoded(place);
  return parsed;
}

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

void refuse_url(const std::string& problem) {
  throw Error(Code::usage, "", "the MySQL URL " + problem,
              "write it as mysql://user:password@host:port/database/table, with %40 for @, %2F "
              "for / and %3F for ? in a name; give options with -r or -w");
}

}  // namespace dray::mysql
