#include "formats/jsonl/keys.h"

#include <fmt/format.h>

#include <charconv>

#include "core/text.h"
#include "dray/error.h"

namespace dray::jsonl {
namespace {

using values::JsonKind;

constexpr std::size_t kStateVersion = 2;

constexpr std::size_t bit_of(JsonKind kind) { return std::size_t{1} << static_cast<int>(kind); }

std::size_t take_number(std::string_view& state) {
  std::size_t number = 0;
  const char* end = std::from_chars(state.begin(), state.end(), number).ptr;
  state.remove_prefix(std::min<std::size_t>(end - state.begin() + 1, state.size()));
  return number;
}

}  // namespace

void Key::observe(const values::JsonValue& value) {
  kinds |= bit_of(value.kind);
  if (value.kind != JsonKind::number) return;
  values::PlainNumber plain;
  if (values::read_plain_number(value.raw, '.', plain) && numbers.add_quickly(plain)) return;
  const std::optional<values::Number> number = values::read_number(value.raw, '.');
  if (number && number->is_guessable()) {
    numbers.add(*number);
  } else {
    kinds |= bit_of(JsonKind::object);  // Only JSON keeps 0e5 as it is.
  }
}

Type Key::type() const {
  if (declared.type.kind != Kind::untyped) return declared.type;
  const std::size_t seen = kinds & ~bit_of(JsonKind::null);
  if (seen == 0 || seen == bit_of(JsonKind::string)) return {.kind = Kind::string};
  if (seen == bit_of(JsonKind::boolean)) return {.kind = Kind::boolean};
  if (seen == bit_of(JsonKind::number) && !numbers.type().is_bytes()) return numbers.type();
  return {.kind = Kind::json, .variant = true};
}

Type Key::column_type() const {
  const Type kept = type();
  const bool respells = kept.kind == Kind::decimal || kept.kind == Kind::float64;
  return respells && declared.type.kind == Kind::untyped ? Type{.kind = Kind::untyped} : kept;
}

Keys::Keys(const Schema& picked) : picked_(!picked.empty()) {
  for (const Field& field : picked) add(field);
}

Schema Keys::schema() const {
  Schema schema;
  for (const Key& key : keys_) schema.push_back({key.declared.name, key.column_type()});
  return schema;
}

// A user's names match in any letter case; two keys of a file that differ in it are two columns.
std::optional<std::size_t> Keys::look_up(std::string_view name) const {
  const auto found = picked_ ? positions_.find(lower(name)) : positions_.find(name);
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

Key& Keys::add(Field declared) {
  positions_.emplace(picked_ ? lower(declared.name) : declared.name, keys_.size());
  return keys_.emplace_back(std::move(declared));
}

void Keys::merge(const Keys& later) {
  for (const Key& theirs : later.keys_) {
    const std::optional<std::size_t> position = look_up(theirs.declared.name);
    Key& ours = position ? keys_[*position] : add(theirs.declared);
    ours.kinds |= theirs.kinds;
    ours.numbers.merge(theirs.numbers);
  }
}

std::string Keys::state() const {
  std::string state = fmt::format("{} ", kStateVersion);
  for (const Key& key : keys_) {
    state +=
        fmt::format("{} {} {} {} {} {}", key.kinds, key.numbers.signs, key.numbers.whole_digits,
                    key.numbers.scale, key.declared.name.size(), key.declared.name);
  }
  return state;
}

void Keys::restore(std::string_view state) {
  if (take_number(state) != kStateVersion) {
    throw Error(Code::internal, "", "the job was planned by another version of dray");
  }
  Keys saved({});
  while (!state.empty()) {
    const std::size_t kinds = take_number(state);
    const values::NumberEvidence numbers{take_number(state), take_number(state),
                                         take_number(state)};
    const std::size_t size = take_number(state);
    const std::string_view name = state.substr(0, size);
    state.remove_prefix(name.size());
    Key& key = saved.add({std::string(name), {.kind = Kind::untyped}});
    key.kinds = kinds;
    key.numbers = numbers;
  }
  merge(saved);
}

}  // namespace dray::jsonl
