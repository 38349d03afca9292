#include "core/values/json_reader.h"

#include <simdjson.h>

#include <new>
#include <vector>

#include "core/values/digits.h"
#include "dray/values.h"

namespace dray {
namespace values {
namespace {

namespace json = simdjson::ondemand;

static_assert(kPadding >= simdjson::SIMDJSON_PADDING);

constexpr bool is_space(char letter) {
  return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n';
}

std::string_view without_trailing_space(std::string_view text) {
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

// simdjson checks a number only by converting it, which fails for long ones.
bool is_number(std::string_view text) {
  const auto skip = [&](char letter) {
    const bool found = text.starts_with(letter);
    if (found) text.remove_prefix(1);
    return found;
  };
  const auto skip_digits = [&] {
    const std::size_t count = leading_digits(text.data(), text.size());
    text.remove_prefix(count);
    return count > 0;
  };
  skip('-');
  if (!skip('0') && !skip_digits()) return false;
  if (skip('.') && !skip_digits()) return false;
  if (skip('e') || skip('E')) {
    if (!skip('-')) skip('+');
    if (!skip_digits()) return false;
  }
  return text.empty();
}

simdjson::error_code read_literal(JsonValue& out) {
  out.text = out.raw;
  if (is_number(out.raw)) {
    out.kind = JsonKind::number;
  } else if (out.raw == "true" || out.raw == "false") {
    out.kind = JsonKind::boolean;
  } else if (out.raw == "null") {
    out.kind = JsonKind::null;
  } else {
    return simdjson::NUMBER_ERROR;
  }
  return simdjson::SUCCESS;
}

JsonError error_of(simdjson::error_code code) {
  switch (code) {
    case simdjson::SUCCESS:
      return JsonError::none;
    case simdjson::MEMALLOC:
      throw std::bad_alloc();
    case simdjson::NUMBER_ERROR:
      return JsonError::bad_literal;
    case simdjson::STRING_ERROR:
    case simdjson::UNESCAPED_CHARS:
      return JsonError::bad_string;
    case simdjson::UTF8_ERROR:
      return JsonError::not_utf8;
    case simdjson::TRAILING_CONTENT:
      return JsonError::trailing;
    case simdjson::DEPTH_ERROR:
      return JsonError::too_deep;
    default:
      return JsonError::malformed;
  }
}

}  // namespace

// simdjson checks only what is visited, so this visits everything.
struct JsonReader::State {
  std::size_t most_parts;
  std::size_t deepest;
  json::parser parser;
  json::document document;
  JsonValue root;
  std::vector<JsonValue> parts;

  simdjson::error_code read_root(std::string_view text) {
    root = {.raw = text, .text = text};
    if (!text.starts_with('{') && !text.starts_with('[') && !text.starts_with('"')) {
      return read_literal(root);
    }
    SIMDJSON_TRY(parser.iterate(text, text.size() + kPadding).get(document));
    if (text[0] == '"') {
      root.kind = JsonKind::string;
      return document.get_string().get(root.text);
    }
    json::value value;
    SIMDJSON_TRY(document.get_value().get(value));
    SIMDJSON_TRY(read_container(value, 1, root));
    return document.at_end() ? simdjson::SUCCESS : simdjson::TRAILING_CONTENT;
  }

  simdjson::error_code read_container(json::value& value, std::size_t depth, JsonValue& out) {
    if (depth > deepest) return simdjson::DEPTH_ERROR;
    out.kind = out.raw[0] == '{' ? JsonKind::object : JsonKind::array;
    if (out.kind == JsonKind::array) {
      json::array array;
      SIMDJSON_TRY(value.get_array().get(array));
      for (auto element : array) {
        SIMDJSON_TRY(element.error());
        SIMDJSON_TRY(read_part(element.value_unsafe(), {}, depth));
      }
      return simdjson::SUCCESS;
    }
    json::object object;
    SIMDJSON_TRY(value.get_object().get(object));
    for (auto member : object) {
      std::string_view key;
      SIMDJSON_TRY(member.unescaped_key().get(key));
      SIMDJSON_TRY(read_part(member.value_unsafe().value(), key, depth));
    }
    return simdjson::SUCCESS;
  }

  [[gnu::always_inline]] simdjson::error_code read_part(json::value& value, std::string_view key,
                                                        std::size_t depth) {
    JsonValue unwanted;
    JsonValue& part = depth == 1 && parts.size() < most_parts ? parts.emplace_back() : unwanted;
    part.key = key;
    part.raw = without_trailing_space(value.raw_json_token());
    if (part.raw.starts_with('"')) {
      part.kind = JsonKind::string;
      return value.get_string().get(part.text);
    }
    if (!part.raw.starts_with('{') && !part.raw.starts_with('[')) return read_literal(part);
    SIMDJSON_TRY(read_container(value, depth + 1, part));
    const char* next = nullptr;
    SIMDJSON_TRY(document.current_location().get(next));
    part.text = part.raw = without_trailing_space({part.raw.data(), next});
    return simdjson::SUCCESS;
  }
};

JsonReader::JsonReader(std::size_t most_parts, std::size_t deepest)
    : state_(std::make_unique<State>(most_parts, deepest)) {}

JsonReader::~JsonReader() = default;

JsonError JsonReader::read(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  state_->parts.clear();
  return error_of(state_->read_root(without_trailing_space(text)));
}

const JsonValue& JsonReader::root() const { return state_->root; }

std::span<const JsonValue> JsonReader::parts() const { return state_->parts; }

}  // namespace values

bool is_utf8(std::string_view bytes) { return simdjson::validate_utf8(bytes); }

}  // namespace dray
