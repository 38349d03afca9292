#include "dray/error.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <numeric>
#include <system_error>

#include "core/text.h"

namespace dray {
namespace {

std::atomic<bool> stop_was_requested{false};

// Insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> older(right.size() + 1);
  std::vector<std::size_t> previous(right.size() + 1);
  std::vector<std::size_t> current(right.size() + 1);
  std::iota(current.begin(), current.end(), 0);
  for (std::size_t i = 1; i <= left.size(); ++i) {
    older.swap(previous);
    previous.swap(current);
    current[0] = i;
    for (std::size_t j = 1; j <= right.size(); ++j) {
      const std::size_t replace = previous[j - 1] + (left[i - 1] == right[j - 1] ? 0 : 1);
      current[j] = std::min({previous[j] + 1, current[j - 1] + 1, replace});
      if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1]) {
        current[j] = std::min(current[j], older[j - 2] + 1);
      }
    }
  }
  return current.back();
}

}  // namespace

std::string_view name_of(Code code) {
  static constexpr std::array<std::string_view, 11> kNames = {
      "usage",  "bad_input", "bad_value",   "limit",   "query",   "io",
      "server", "conflict",  "interrupted", "partial", "internal"};
  return kNames.at(static_cast<std::size_t>(code));
}

Error::Error(Code code, std::string where, std::string problem, std::string hint)
    : code_(code),
      where_(std::move(where)),
      problem_(std::move(problem)),
      hint_(std::move(hint)),
      message_(where_.empty() ? problem_ : where_ + ": " + problem_) {}

Error system_error(std::string where, std::string_view action) {
  const std::string reason = std::generic_category().message(errno);
  return {Code::io, std::move(where), fmt::format("cannot {}: {}", action, reason)};
}

std::string quoted(std::string_view value) {
  constexpr std::size_t kLongest = 80;
  std::string out = "'";
  while (!value.empty() && out.size() < kLongest) {
    const std::size_t length = utf8_length(value);
    const auto first = static_cast<unsigned char>(value[0]);
    if (const std::size_t known = std::string_view("\t\n\r").find(value[0]); known < 3) {
      out += {'\\', "tnr"[known]};
    } else if (length == 0 || first < 0x20 || first == 0x7F) {
      out += fmt::format("\\x{:02X}", first);
    } else {
      out += value.substr(0, length);
    }
    value.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return out + (value.empty() ? "'" : "...'");
}

std::string suggest(std::string_view wrong, const std::vector<std::string>& candidates) {
  constexpr std::size_t kLongestName = 64;
  constexpr std::size_t kMostListed = 30;
  const std::string wanted = lower(wrong.substr(0, kLongestName));
  const std::string* nearest = nullptr;
  std::size_t nearest_distance = std::max<std::size_t>(wanted.size() / 3, 1) + 1;
  for (const std::string& candidate : candidates) {
    const std::string name = lower(std::string_view(candidate).substr(0, kLongestName));
    const bool abbreviated = wanted.size() >= 3 && name.starts_with(wanted);
    const std::size_t distance = abbreviated ? 1 : edit_distance(wanted, name);
    if (distance < nearest_distance) {
      nearest = &candidate;
      nearest_distance = distance;
    }
  }
  if (nearest != nullptr) return fmt::format("did you mean {}?", dray::quoted(*nearest));
  if (candidates.empty()) return {};
  const auto listed = static_cast<std::ptrdiff_t>(std::min(candidates.size(), kMostListed));
  return fmt::format("choose from: {}{}",
                     fmt::join(candidates.begin(), candidates.begin() + listed, ", "),
                     candidates.size() > kMostListed ? ", ..." : "");
}

void request_stop() { stop_was_requested = true; }

bool stop_requested() { return stop_was_requested; }

void throw_if_stopped() {
  if (stop_requested()) throw Error(Code::interrupted, "", "interrupted");
}

}  // namespace dray
