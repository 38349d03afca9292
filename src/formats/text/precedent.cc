#include "formats/text/precedent.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "dray/error.h"

namespace dray::text {
namespace {

constexpr std::uint64_t kVersion = 2;

std::string_view take(std::size_t size, std::string_view& text) {
  const std::string_view taken = text.substr(0, size);
  text.remove_prefix(taken.size());
  return taken;
}

std::uint64_t take_number(std::string_view& text) {
  const std::string_view digits = take(std::min(text.find(' '), text.size()) + 1, text);
  std::uint64_t number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return number;
}

}  // namespace

std::string Precedent::save() const {
  std::string state =
      fmt::format("{} {} {} {} {}", kVersion, columns, header_line, delimiter.size(), delimiter);
  state += fmt::format("{} ", blobs.size());
  for (const Field& blob : blobs) state += fmt::format("{} {}", blob.name.size(), blob.name);
  for (const std::string& name : names) state += fmt::format("{} {}", name.size(), name);
  return state;
}

std::optional<Precedent> Precedent::load(std::string_view state) {
  if (state.empty()) return std::nullopt;
  if (take_number(state) != kVersion) {
    throw Error(Code::usage, "", "the job was planned by another version of dray");
  }
  Precedent precedent{.columns = take_number(state), .header_line = take_number(state)};
  precedent.delimiter = take(take_number(state), state);
  for (std::uint64_t left = take_number(state); left > 0; --left) {
    precedent.blobs.push_back(
        {std::string(take(take_number(state), state)), {.kind = Kind::binary}});
  }
  while (!state.empty()) precedent.names.emplace_back(take(take_number(state), state));
  return precedent;
}

}  // namespace dray::text
