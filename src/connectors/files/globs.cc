#include "connectors/files/globs.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <clocale>

#include "connectors/files/paths.h"
#include "dray/error.h"

namespace dray::files {
namespace {

constexpr std::size_t kMostPatterns = 10'000;

// Where the first pair of braces opens, has its commas and closes. Empty if there is none.
std::vector<std::size_t> first_group(std::string_view pattern, bool escapes) {
  std::vector<std::size_t> marks;
  int depth = 0;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const char letter = pattern[at];
    if (letter == '\\' && escapes) {
      ++at;
      continue;
    }
    if (letter == '{') ++depth;
    if (depth == 1 && (letter == '{' || letter == ',' || letter == '}')) marks.push_back(at);
    if (letter == '}' && depth == 1) return marks;
    if (letter == '}' && depth > 1) --depth;
  }
  return {};
}

}  // namespace

Globs::Globs(std::string_view path) : hadoop_(!is_local(path)) {}

bool Globs::has_wildcard(std::string_view text) const {
  return text.find_first_of(hadoop_ ? "*?[{\\" : "*?[{") != std::string_view::npos;
}

std::vector<std::string> Globs::without_braces(const std::string& pattern) const {
  std::vector<std::string> plain;
  std::vector<std::string> pending = {pattern};
  while (!pending.empty()) {
    if (plain.size() + pending.size() > kMostPatterns) {
      throw Error(Code::limit, pattern,
                  fmt::format("its braces stand for more than {} patterns", kMostPatterns),
                  "use * or [a-z] for a part of it");
    }
    const std::string next = std::move(pending.back());
    pending.pop_back();
    const std::vector<std::size_t> marks = first_group(next, hadoop_);
    if (marks.empty()) plain.push_back(next);
    for (std::size_t i = 1; i < marks.size(); ++i) {
      const std::size_t start = marks[i - 1] + 1;
      pending.push_back(next.substr(0, marks.front()) + next.substr(start, marks[i] - start) +
                        next.substr(marks.back() + 1));
    }
  }
  std::ranges::sort(plain);
  return plain;
}

bool Globs::matches(const std::string& segment, const std::string& name) const {
  // So that `?` is a character, and not a byte of one.
  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = ::uselocale(utf8);
  const int verdict = ::fnmatch(segment.c_str(), name.c_str(), hadoop_ ? 0 : FNM_NOESCAPE);
  ::uselocale(before);
  return verdict == 0;
}

}  // namespace dray::files
