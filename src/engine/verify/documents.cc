#include "engine/verify/documents.h"

#include <algorithm>
#include <charconv>
#include <string>

#include "core/values/json.h"
#include "core/values/json_reader.h"

namespace dray::verifying {
namespace {

bool is_space(char letter) { return static_cast<unsigned char>(letter) <= ' '; }
bool ends_word(char letter) {
  return letter == ',' || letter == ']' || letter == '}' || is_space(letter);
}

// Keeps every significant digit, so that only equal numbers come out alike.
void append_number(std::string_view text, Bytes& out) {
  constexpr std::int64_t kMostZeros = 20;
  const std::size_t e = std::min(text.find_first_of("eE"), text.size());
  if (e == text.size() && text.size() <= kMostZeros && text.back() != '0' &&
      text.find("0.") == std::string_view::npos) {
    return out.append(text);
  }
  std::int32_t exponent = 0;
  if (e + 1 < text.size()) {
    const char* start = text.data() + e + (text[e + 1] == '+' ? 2 : 1);
    if (std::from_chars(start, text.end(), exponent).ec != std::errc()) return out.append(text);
  }
  const std::size_t sign = text.starts_with('-') ? 1 : 0;
  std::string digits(text.substr(sign, e - sign));
  std::int64_t power = exponent;
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    power -= static_cast<std::int64_t>(digits.size() - point);
  }
  for (; digits.ends_with('0'); ++power) digits.pop_back();
  digits.erase(0, digits.find_first_not_of('0'));
  if (digits.empty()) return out.append("0");

  const std::int64_t whole = std::ssize(digits) + power;
  if (power > kMostZeros || whole < -kMostZeros) {
    digits += 'e' + std::to_string(power);
  } else if (power >= 0) {
    digits.append(static_cast<std::size_t>(power), '0');
  } else if (whole > 0) {
    digits.insert(static_cast<std::size_t>(whole), 1, '.');
  } else {
    digits.insert(0, "0." + std::string(static_cast<std::size_t>(-whole), '0'));
  }
  out.append(text.substr(0, sign));
  out.append(digits);
}

class Respeller {
 public:
  // What is no document stays as it is.
  std::string_view respell(std::string_view document) {
    rest_ = document;
    out_.clear();
    members_.clear();
    return value(0) && peek() == 0 && rest_.empty() ? out_.view() : document;
  }

 private:
  // Places in `out_`.
  struct Member {
    std::size_t start = 0;
    std::size_t key_size = 0;
    std::size_t size = 0;
  };

  char peek() {
    while (!rest_.empty() && is_space(rest_.front())) rest_.remove_prefix(1);
    return rest_.empty() ? '\0' : rest_.front();
  }

  bool pass(char symbol) {
    if (peek() != symbol) return false;
    out_.append_value(symbol);
    rest_.remove_prefix(1);
    return true;
  }

  bool value(std::size_t depth) {
    if (depth > kMaxNesting) return false;
    if (pass('[')) return array(depth);
    if (pass('{')) return object(depth);
    return peek() == '"' ? string() : word();
  }

  bool word() {
    const std::string_view text(rest_.begin(), std::ranges::find_if(rest_, ends_word));
    if (text.empty()) return false;
    rest_.remove_prefix(text.size());
    text.front() >= 'a' ? out_.append(text) : append_number(text, out_);
    return true;
  }

  bool string() {
    if (peek() != '"') return false;
    bool escapes = false;
    std::size_t end = 1;
    for (; end < rest_.size() && rest_[end] != '"'; ++end) {
      if (rest_[end] != '\\') continue;
      escapes = true;
      ++end;
    }
    if (end >= rest_.size()) return false;
    const std::string_view text = rest_.substr(0, end + 1);
    rest_.remove_prefix(text.size());
    if (!escapes) {
      out_.append(text);
      return true;
    }
    if (strings_.read(text) != values::JsonError::none) return false;
    values::append_json_string(out_, strings_.root().text);
    return true;
  }

  bool array(std::size_t depth) {
    if (pass(']')) return true;
    while (value(depth + 1)) {
      if (!pass(',')) return pass(']');
    }
    return false;
  }

  bool object(std::size_t depth) {
    if (pass('}')) return true;
    const std::size_t first = members_.size();
    do {
      Member member{.start = out_.size()};
      if (!string()) return false;
      member.key_size = out_.size() - member.start;
      if (!pass(':') || !value(depth + 1)) return false;
      member.size = out_.size() - member.start;
      members_.push_back(member);
    } while (pass(','));
    sort(std::span(members_).subspan(first));
    members_.resize(first);
    return pass('}');
  }

  // Shorter keys first, as MySQL has them. Members of one key stay in their order.
  void sort(std::span<Member> members) {
    const auto order = [&](const Member& member) {
      return std::tuple(member.key_size, out_.view().substr(member.start, member.key_size),
                        member.start);
    };
    if (std::ranges::is_sorted(members, {}, order)) return;
    const std::size_t start = members.front().start;
    std::ranges::sort(members, {}, order);
    sorted_.clear();
    for (const Member& member : members) {
      if (!sorted_.empty()) sorted_.append_value(',');
      sorted_.append(out_.view().substr(member.start, member.size));
    }
    out_.resize(start);
    out_.append(sorted_.view());
  }

  std::string_view rest_;
  Bytes out_;
  Bytes sorted_;
  std::vector<Member> members_;  // Of the objects that are open.
  values::JsonReader strings_{0};
};

}  // namespace

Column with_canonical_documents(const Column& column) {
  if (column.type.kind != Kind::json) {
    Column same = column;
    for (Column& child : same.children) child = with_canonical_documents(child);
    return same;
  }
  Respeller respeller;
  ColumnBuilder documents(column.type);
  for (std::size_t row = 0; row < column.rows; ++row) {
    column.is_null(row) ? documents.append_null()
                        : documents.append_bytes(respeller.respell(column.text(row)));
  }
  return documents.finish();
}

}  // namespace dray::verifying
