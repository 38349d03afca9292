#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/values/json_reader.h"
#include "formats/jsonl/keys.h"
#include "formats/text/blocks.h"

namespace dray::jsonl {

// Takes the first line off the text, and returns it without its line end.
std::string_view take_line(std::string_view& text);

bool is_blank(std::string_view line);

// Takes lines apart into the values of their keys.
class RecordParser {
 public:
  struct Member {
    std::size_t key;
    const values::JsonValue* value;
  };

  RecordParser(const text::TextInput& input, const Keys& keys) : input_(input), keys_(keys) {}

  // Returns why the line, which must be padded, is no record. Throws Code::limit.
  std::optional<Reject> parse(std::string_view line, std::uint64_t number);

  // Of the last record: its members with known keys, and the others.
  const std::vector<Member>& members() const { return members_; }
  const std::vector<const values::JsonValue*>& strangers() const { return strangers_; }

 private:
  Reject refusal(values::JsonError error, std::uint64_t number) const;
  // Returns a key that is repeated, if any.
  std::optional<std::string_view> sort_members();

  const text::TextInput& input_;
  const Keys& keys_;
  // The record itself is one more level than its values may have.
  values::JsonReader reader_{kMaxColumns + 1, kMaxNesting + 1};
  std::vector<Member> members_;
  std::vector<const values::JsonValue*> strangers_;
  std::vector<std::string_view> names_;
  std::uint64_t records_ = 0;
  std::vector<std::uint64_t> last_seen_;  // For each key, as a value of `records_`.
};

// Adds what the block's records show to the keys. Returns the first line that is no record.
struct BadLine {
  std::uint64_t number;
  Reject reject;
};
std::optional<BadLine> survey(const text::TextInput& input, const text::Block& block, Keys& keys);

// Throws Code::limit if there are more than kMaxColumns.
void check_key_count(std::size_t count, const text::TextInput& input, std::uint64_t line);

}  // namespace dray::jsonl
