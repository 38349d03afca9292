#include "connectors/mysql/collation.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace dray::mysql {
namespace {

constexpr char32_t kCharacters = 0x10000;

}  // namespace

char32_t take_character(std::string_view& text) {
  const auto first = static_cast<unsigned char>(text[0]);
  const auto length = static_cast<std::size_t>(std::max(std::countl_one(first), 1));
  char32_t code = length == 1 ? first : first & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) code = code << 6 | (byte & 0x3F);
  text.remove_prefix(std::min(length, text.size()));
  return code;
}

Collation::Collation(Connection& connection, const TableColumn& column) {
  const std::string in_collation = fmt::format("USING {}) COLLATE {}", identifier(column.charset()),
                                               identifier(column.collation));
  pads_ = connection.value(
              fmt::format("SELECT CONVERT('a' {0} = CONVERT('a ' {0}", in_collation)) == "1";
  if (!column.collation.ends_with("_bin")) ask_weights(connection, in_collation);
}

void Collation::ask_weights(Connection& connection, const std::string& in_collation) {
  std::string bytes = "SELECT 0 AS n";
  for (int byte = 1; byte <= 0xFF; ++byte) bytes += fmt::format(" UNION ALL SELECT {}", byte);
  weights_.resize(kCharacters);
  for (const Row& row : connection.query(fmt::format(
           "SELECT h.n * 256 + l.n, WEIGHT_STRING(CONVERT(CHAR(0, 0, h.n, l.n USING utf32) {0}) "
           "FROM ({1}) h, ({1}) l WHERE h.n NOT BETWEEN 216 AND 223",  // The surrogates.
           in_collation, bytes))) {
    weights_.at(std::stoul(row[0].value_or(""))) = row[1].value_or("");
  }
  if (weights_[' '].empty()) weights_[' '] = " ";  // Alone, it was taken for padding.
}

Column Collation::fold(const Column& texts) const {
  ColumnBuilder folded(Type{.kind = Kind::binary});
  std::string key;
  for (std::size_t row = 0; row < texts.rows; ++row) {
    std::string_view text = texts.text(row);
    if (pads_) text = text.substr(0, text.find_last_not_of(' ') + 1);
    key.clear();
    while (!weights_.empty() && !text.empty()) {
      const std::string_view before = text;
      const char32_t code = take_character(text);
      key += code < kCharacters ? weights_[code] : before.substr(0, before.size() - text.size());
    }
    folded.append_bytes(weights_.empty() ? text : key);
  }
  return folded.finish();
}

}  // namespace dray::mysql
