#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dray/batch.h"

// Every implicit conversion in dray is one of these functions. All are thread-safe.
namespace dray {

// Converts without loss. A value that would change becomes NULL and adds a Fault, in row order,
// with `column` 0. Converting to the same type, or to Kind::untyped, returns the column as it is.
Column convert(const Column& column, const Type& type, std::vector<Fault>& faults);

// Each value as text files spell it, NULLs kept; convert() reads it back unchanged. Bytes types
// come back as they are, and nested values as JSON. Instants are written in `spelling.time_zone`.
Column to_text(const Column& column, const Spelling& spelling = {});

// Each value as a JSON document; a NULL is `null`. Bytes that are not UTF-8 become base64.
Column to_json(const Column& column);

// One value for a message; "NULL" for a NULL.
std::string text_of(const Column& column, std::size_t row);

// Throws Code::usage for an unknown time zone or a date format that cannot be read.
void check_spelling(const Spelling& spelling);

bool is_utf8(std::string_view bytes);
std::string to_base64(std::string_view bytes);

// What a column of untyped text turned out to hold.
struct Guess {
  Type type;          // Kind::string where no other type keeps every value.
  Spelling spelling;  // The given one, completed by what the values prove (31/12/2024; 12,50).
  bool saw_values = false;
  std::string note;  // Why the column stays text, where an option would change that.
  // It is text only so far: other values could still give it a type, as 31/12/2024 does for
  // 01/02/2024. convert_as_guessed() cannot tell, so such a guess needs the whole input.
  bool undecided = false;
};

// Finds the type that loses nothing: `007` stays text, and `0.10` is a decimal. The result does
// not depend on the order of the values, nor on how they were shared among guessers.
class TypeGuesser {
 public:
  explicit TypeGuesser(const Spelling& spelling = {});
  TypeGuesser(TypeGuesser&&) noexcept;
  TypeGuesser& operator=(TypeGuesser&&) noexcept;
  ~TypeGuesser();

  void observe(const Column& text);
  void merge(const TypeGuesser& other);
  Guess guess() const;

 private:
  struct Evidence;
  std::unique_ptr<Evidence> evidence_;
};

// Converts untyped text, under its own spelling, to a type that was guessed from other values.
// Returns nothing if one of these values would have changed that guess.
std::optional<Column> convert_as_guessed(const Column& text, const Type& guessed);

}  // namespace dray
