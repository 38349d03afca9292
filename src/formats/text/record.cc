#include "formats/text/record.h"

namespace dray::text {
namespace {

// Takes the escape that begins `text`, and what it escapes. One that escapes nothing stays.
void decode_escape(std::string_view& text, const Syntax& syntax, Bytes& out) {
  const std::string_view pair = text.substr(0, 2);
  text.remove_prefix(pair.size());
  const char next = pair.back();
  const std::size_t letter = kEscapeLetters.find(next);
  if (next == syntax.escape || next == syntax.quote || next == syntax.delimiter[0] ||
      next == '\r' || next == '\n') {
    out.append_value(next);
  } else if (!syntax.quote && letter != kEscapeLetters.npos) {
    out.append_value(kEscapedControls[letter]);
  } else {
    out.append(pair);
  }
}

// Takes the text up to the first `stop` that is not escaped.
void decode_until(std::optional<char> stop, std::string_view& text, const Syntax& syntax,
                  Bytes& out) {
  while (true) {
    std::size_t size = 0;
    if (syntax.escape) {
      while (size < text.size() && text[size] != stop && text[size] != syntax.escape) ++size;
    } else {
      size = stop ? std::min(text.find(*stop), text.size()) : text.size();
    }
    out.append(text.substr(0, size));
    text.remove_prefix(size);
    if (text.empty() || text.front() == stop) return;
    decode_escape(text, syntax, out);
  }
}

FieldForm decode_quoted(std::string_view text, const Syntax& syntax, Bytes& out) {
  while (true) {
    text.remove_prefix(1);
    decode_until(syntax.quote, text, syntax, out);
    if (text.empty()) return FieldForm::malformed;
    text.remove_prefix(1);
    if (!text.starts_with(*syntax.quote)) break;
    out.append_value(*syntax.quote);
  }
  if (syntax.padded) text = without_padding(text);
  return text.empty() ? FieldForm::quoted : FieldForm::malformed;
}

bool is_escaped(const char* text, std::size_t start, std::size_t position, const Syntax& syntax) {
  std::size_t first = position;
  while (first > start && text[first - 1] == syntax.escape) --first;
  return (position - first) % 2 == 1;
}

}  // namespace

std::size_t before_line_end(const char* text, std::size_t start, std::size_t newline,
                            const Syntax& syntax) {
  std::size_t end = newline;
  while (end > start && text[end - 1] == '\r' && !is_escaped(text, start, end - 1, syntax)) {
    --end;
    // Text mode on Windows turns a writer's CRLF into CR CR LF. In a plain line that CR is data.
    if (syntax.delimiter.empty()) break;
  }
  return end;
}

std::string_view field_between(std::string_view text, std::uint32_t before, std::uint32_t after,
                               const Syntax& syntax) {
  const std::size_t start = before + 1U;
  const std::size_t end = after == text.size() || text[after] == syntax.newline
                              ? before_line_end(text.data(), start, after, syntax)
                              : after + 1 - syntax.delimiter.size();
  return {text.data() + start, end - start};
}

Record::Record(std::string_view text, const Tokens& tokens, std::size_t first,
               std::uint32_t newline, const Syntax& syntax)
    : text_(text), syntax_(&syntax) {
  std::size_t size = 1;
  while (tokens.separators[first + size] != newline) ++size;
  separators_ = tokens.separators.subspan(first, size + 1);
}

std::string_view Record::text() const {
  return field_between(text_, separators_.front(), separators_.back(), *syntax_);
}

bool Record::is_empty_from(std::size_t first) const {
  for (std::size_t i = first; i < size(); ++i) {
    const std::string_view text = without_padding(field(i));
    const bool quotes = text.size() == 2 && text[0] == syntax_->quote && text[1] == text[0];
    if (!text.empty() && !quotes) return false;
  }
  return true;
}

bool Record::has_only_delimiters() const {
  return size() > 1 && text().size() == (size() - 1) * syntax_->delimiter.size();
}

FieldForm decode_field(std::string_view field, const Dialect& dialect, Bytes& out) {
  const Syntax& syntax = dialect.syntax;
  while (syntax.padded && field.starts_with(' ')) field.remove_prefix(1);
  if (!field.empty() && field.front() == syntax.quote) return decode_quoted(field, syntax, out);
  if (syntax.padded) field = without_padding(field);
  if (field == dialect.null) return FieldForm::null;
  decode_until(std::nullopt, field, syntax, out);
  return FieldForm::plain;
}

std::string_view without_end_mark(std::string_view text) {
  return text.substr(0, text.size() - (text.ends_with('\x1A') ? 1 : 0));
}

}  // namespace dray::text
