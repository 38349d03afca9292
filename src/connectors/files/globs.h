#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dray::files {

// Patterns have `*`, `?`, `[a-z]`, `[!a]`, `[^a]` and nestable `{a,b}`. Local ones add `**`, for
// any depth; on a cluster they follow Hadoop, where that is just `*` and a backslash escapes.
class Globs {
 public:
  explicit Globs(std::string_view path);

  bool has_wildcard(std::string_view text) const;
  bool is_any_depth(std::string_view segment) const { return !hadoop_ && segment == "**"; }
  // The patterns that its braces stand for, sorted. Throws Code::limit for too many.
  std::vector<std::string> without_braces(const std::string& pattern) const;
  // `segment` has no braces left.
  bool matches(const std::string& segment, const std::string& name) const;

 private:
  bool hadoop_;
};

}  // namespace dray::files
