#include "formats/jsonl/record.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "dray/error.h"

namespace dray::jsonl {

using values::JsonError;

std::string_view take_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

bool is_blank(std::string_view line) { return !line.starts_with('{') && trimmed(line).empty(); }

void check_key_count(std::size_t count, const text::TextInput& input, std::uint64_t line) {
  if (count <= kMaxColumns) return;
  throw Error(
      Code::limit, input.where(line),
      fmt::format("there are more keys than the limit of {}", counted(kMaxColumns, "column")),
      "pick some with -r columns=..., or read each record whole with -r format=lines");
}

std::optional<Reject> RecordParser::parse(std::string_view line, std::uint64_t number) {
  if (!line.starts_with('{') && !trimmed(line).starts_with('{')) {
    return Reject{.reason = dray::quoted(line) + " is not a JSON object",
                  .hint = "each line must be one object, as in {\"id\": 1}"};
  }
  const JsonError error = reader_.read(line);
  if (error != JsonError::none) return refusal(error, number);
  check_key_count(reader_.parts().size(), input_, number);
  if (const std::optional<std::string_view> repeated = sort_members()) {
    return Reject{.column = std::string(*repeated),
                  .reason = fmt::format("the key {} is repeated", dray::quoted(*repeated))};
  }
  return std::nullopt;
}

Reject RecordParser::refusal(JsonError error, std::uint64_t number) const {
  const auto not_json = [](std::string_view why, std::string hint = {}) {
    return Reject{.reason = fmt::format("the line is not JSON: {}", why), .hint = std::move(hint)};
  };
  switch (error) {
    case JsonError::too_deep:
      throw Error(Code::limit, input_.where(number),
                  fmt::format("a value is nested deeper than the limit of {}", kMaxNesting),
                  "read each record as text with -r format=lines");
    case JsonError::not_utf8:
      return input_.bad_bytes();
    case JsonError::bad_literal:
      return not_json("a value without quotes is no number, true, false or null",
                      "JSON has no NaN, Infinity, None, 007 or single quotes");
    case JsonError::bad_string:
      return not_json("a string holds a control character, a bad escape or half a surrogate pair");
    case JsonError::trailing:
      return not_json("more follows its first value", "put each object on a line of its own");
    default:
      return not_json("a quote, bracket, colon or comma is missing or out of place",
                      "each line must be one whole object, as in {\"id\": 1}");
  }
}

std::optional<std::string_view> RecordParser::sort_members() {
  members_.clear();
  strangers_.clear();
  last_seen_.resize(keys_.all().size());
  ++records_;
  std::size_t likely = 0;
  for (const values::JsonValue& value : reader_.parts()) {
    if (const std::optional<std::size_t> key = keys_.find(value.key, likely)) {
      if (std::exchange(last_seen_[*key], records_) == records_) return value.key;
      members_.push_back({*key, &value});
      likely = *key + 1;
    } else {
      strangers_.push_back(&value);
    }
  }
  if (strangers_.size() < 2) return std::nullopt;
  names_.clear();
  for (const values::JsonValue* value : strangers_) names_.push_back(value->key);
  std::ranges::sort(names_);
  const auto repeated = std::ranges::adjacent_find(names_);
  return repeated == names_.end() ? std::nullopt : std::optional(*repeated);
}

std::optional<BadLine> survey(const text::TextInput& input, const text::Block& block, Keys& keys) {
  RecordParser parser(input, keys);
  std::optional<BadLine> first_bad;
  std::string_view rest = block.text.view();
  for (std::uint64_t number = block.start.line; !rest.empty(); ++number) {
    const std::string_view line = take_line(rest);
    if (is_blank(line)) continue;
    if (std::optional<Reject> reject = parser.parse(line, number)) {
      if (!first_bad) first_bad = {number, std::move(*reject)};
      continue;
    }
    for (const auto& [key, value] : parser.members()) keys[key].observe(*value);
    if (keys.is_picked()) continue;
    for (const values::JsonValue* value : parser.strangers()) {
      keys.add({std::string(value->key), {.kind = Kind::untyped}}).observe(*value);
    }
    check_key_count(keys.all().size(), input, number);
  }
  return first_bad;
}

}  // namespace dray::jsonl
