#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/values/json_reader.h"
#include "core/values/number_evidence.h"

namespace dray::jsonl {

// A column, and what its values have shown.
struct Key {
  Field declared;         // Kind::untyped unless `columns` gave a type.
  std::size_t kinds = 0;  // A bit for each JsonKind.
  values::NumberEvidence numbers;

  void observe(const values::JsonValue& value);
  // The type that keeps every value seen.
  Type type() const;
  // The same, except that numbers which it would respell stay text until a type is needed.
  Type column_type() const;
};

// The keys of a source's records, in the order of their first appearance or of `columns`.
class Keys {
 public:
  // With any `picked`, the records' other keys are ignored.
  explicit Keys(const Schema& picked);

  bool is_picked() const { return picked_; }
  const std::vector<Key>& all() const { return keys_; }
  Key& operator[](std::size_t position) { return keys_[position]; }
  Schema schema() const;

  // `likely` is tried first, since records tend to list their keys in one order.
  std::optional<std::size_t> find(std::string_view name, std::size_t likely) const {
    if (likely < keys_.size() && keys_[likely].declared.name == name) return likely;
    return look_up(name);
  }
  Key& add(Field declared);
  void merge(const Keys& later);

  std::string state() const;
  void restore(std::string_view state);

 private:
  std::optional<std::size_t> look_up(std::string_view name) const;

  bool picked_;
  std::vector<Key> keys_;
  std::map<std::string, std::size_t, std::less<>> positions_;
};

}  // namespace dray::jsonl
