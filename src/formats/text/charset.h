#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "dray/buffer.h"
#include "dray/options.h"

namespace dray::text {

inline constexpr Option kEncoding{
    .name = "encoding",
    .fallback = "utf-8",
    .help =
        "The text's character set, such as gbk, windows-1252 or utf-16. In reading, a byte-order "
        "mark overrides it."};

// How a file spells its characters.
struct Charset {
  std::string name;       // As iconv knows it; empty for UTF-8.
  std::string_view mark;  // The byte-order mark that the file begins with, if any.

  bool is_utf8() const { return name.empty(); }

  // For a new file. Throws Code::usage for an unknown `encoding`.
  static Charset to_write(const Options& options);
  // For the file that begins with `head`.
  static Charset to_read(const Options& options, std::string_view head);
};

// Converts between two character sets. One thread uses it.
class Converter {
 public:
  static Converter to_utf8(const Charset& from);
  static Converter from_utf8(const Charset& to);

  // Appends all of `text` but a character that its end cuts, unless it is the `last`, and returns
  // how much that was. Bytes that are no character become 0xFF and their hex digits, so that their
  // record, and only that, is not UTF-8.
  std::size_t decode(std::string_view text, bool last, Bytes& out);
  // Appends `text`. Returns false if the character set lacks one of its characters.
  bool encode(std::string_view text, Bytes& out);

 private:
  Converter(const std::string& from, const std::string& to);
  // Stops at the end or at an error, which it returns.
  int convert(std::string_view& text, Bytes& out);
  void flush(Bytes& out);

  std::unique_ptr<void, int (*)(void*)> state_;
  std::size_t unit_;  // The source's shortest character, in bytes.
};

}  // namespace dray::text
