#include "formats/text/precedent.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "dray/error.h"

namespace dray::text {
namespace {

constexpr std::string_view kVersion = "1";

std::string_view take_until(char end, std::string_view& text) {
  const std::string_view taken = text.substr(0, text.find(end));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

}  // namespace

std::string Precedent::save() const {
  std::string state = fmt::format("{}\n{}\n{}\n", kVersion, delimiter, columns);
  for (const std::string& name : header) state.append(name) += '\0';
  return state;
}

std::optional<Precedent> Precedent::load(std::string_view state) {
  if (state.empty()) return std::nullopt;
  if (take_until('\n', state) != kVersion) {
    throw Error(Code::usage, "", "the job was planned by another version of dray");
  }
  Precedent precedent{std::string(take_until('\n', state))};
  const std::string_view columns = take_until('\n', state);
  std::from_chars(columns.begin(), columns.end(), precedent.columns);
  while (!state.empty()) precedent.header.emplace_back(take_until('\0', state));
  return precedent;
}

}  // namespace dray::text
