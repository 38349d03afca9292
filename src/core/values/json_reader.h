#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "dray/settings.h"

namespace dray::values {

enum class JsonKind : std::uint8_t { null, boolean, number, string, array, object };

struct JsonValue {
  JsonKind kind = JsonKind::null;
  std::string_view key;   // Of an object's member, unescaped.
  std::string_view raw;   // As it is written, so a number keeps every digit.
  std::string_view text;  // A string's contents; `raw` for the other kinds.
};

enum class JsonError : std::uint8_t {
  none,
  malformed,
  bad_literal,
  bad_string,
  not_utf8,
  trailing,
  too_deep,
};

// Checks whole documents, and takes their outermost level apart. What it returns is padded, and
// lasts until the next read().
class JsonReader {
 public:
  // Keeps only the first `most_parts` members or elements of a document.
  explicit JsonReader(std::size_t most_parts, std::size_t deepest = kMaxNesting);
  JsonReader(const JsonReader&) = delete;
  JsonReader& operator=(const JsonReader&) = delete;
  ~JsonReader();

  // The text must be followed by padding.
  JsonError read(std::string_view text);
  const JsonValue& root() const;
  std::span<const JsonValue> parts() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace dray::values
