#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "clients/mysql/login.h"

namespace dray::mysql {

// No error from here repeats a part of the URL that could be a password.

// A URL, but for its place.
struct Url {
  bool is_jdbc = false;
  std::string place;  // host:port/database/table, still encoded, and perhaps a pattern of shards.
  Parts parts;
  std::vector<std::string> notes;
};

// Reads mysql://user:password@PLACE?properties, or a JDBC URL.
Url parse_url(std::string_view url);

struct Place {
  Parts parts;  // The host and port, or the socket.
  std::string database;
  std::string table;
};

// Any of its pieces may be missing.
Place parse_place(std::string_view place);

// A percent sign that begins no escape stands for itself.
std::string percent_decoded(std::string_view text);

[[noreturn]] void refuse_url(const std::string& problem);

}  // namespace dray::mysql
