#include "formats/text/charset.h"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>

#include "core/text.h"
#include "dray/error.h"

namespace dray::text {
namespace {

using namespace std::string_view_literals;

struct Marked {
  std::string_view mark;
  std::string_view name;
  std::string_view written_as;  // The `encoding` that gives a new file this mark.
};

// A mark comes before any that begins it.
constexpr std::array kMarked = {
    Marked{"\xEF\xBB\xBF", "", "utf-8-sig"}, Marked{"\xFF\xFE\0\0"sv, "utf-32le", "utf-32"},
    Marked{"\0\0\xFE\xFF"sv, "utf-32be", ""}, Marked{"\xFF\xFE", "utf-16le", "utf-16"},
    Marked{"\xFE\xFF", "utf-16be", ""}};

[[noreturn]] void refuse_name(std::string_view name) {
  throw Error(Code::usage, "option encoding",
              fmt::format("{} is not a known character set", dray::quoted(name)),
              "try a name like utf-8, gbk, shift_jis, windows-1252 or utf-16");
}

}  // namespace

Charset Charset::to_write(const Options& options) {
  std::string name = lower(options.text(kEncoding));
  // iconv reads "" as the locale's set, and "//TRANSLIT" as leave to change the text.
  if (name.empty() || name.find('/') != std::string::npos) refuse_name(name);
  if (name.starts_with("utf") && !name.starts_with("utf-")) name.insert(3, "-");
  if (name == "utf-8" || name == "utf-8mb4") return {};
  for (const Marked& marked : kMarked) {
    if (name == marked.written_as) return {std::string(marked.name), marked.mark};
  }
  Charset charset{name};
  Converter::to_utf8(charset);
  return charset;
}

Charset Charset::to_read(const Options& options, std::string_view head) {
  Charset named{to_write(options).name};
  // A newline in UTF-16 comes with a zero byte. Without one, the mark is only a line's first bytes.
  const bool narrow = head.find('\n') != head.npos && head.find('\0') == head.npos;
  for (const Marked& marked : kMarked) {
    if (head.starts_with(marked.mark) && (marked.name.empty() || !narrow)) {
      return {std::string(marked.name), marked.mark};
    }
  }
  return named;
}

Converter::Converter(const std::string& from, const std::string& to)
    : state_(nullptr, iconv_close),
      unit_(from.starts_with("utf-32") || from.starts_with("ucs-4")   ? 4
            : from.starts_with("utf-16") || from.starts_with("ucs-2") ? 2
                                                                      : 1) {
  iconv_t state = iconv_open(to.c_str(), from.c_str());
  if (reinterpret_cast<std::intptr_t>(state) == -1) refuse_name(from);
  state_.reset(state);
}

Converter Converter::to_utf8(const Charset& from) { return {from.name, "utf-8"}; }

Converter Converter::from_utf8(const Charset& to) { return {"utf-8", to.name}; }

int Converter::convert(std::string_view& text, Bytes& out) {
  int error = E2BIG;
  while (error == E2BIG && !text.empty()) {
    char* from = const_cast<char*>(text.data());
    std::size_t from_left = text.size();
    std::size_t to_left = text.size() + kPadding;
    char* to = out.room(to_left);
    error = iconv(state_.get(), &from, &from_left, &to, &to_left) == SIZE_MAX ? errno : 0;
    out.resize(static_cast<std::size_t>(to - out.data()));
    text = {from, from_left};
  }
  return text.empty() ? 0 : error;
}

// Some character sets hold a character back, or must return to their first shift state.
void Converter::flush(Bytes& out) {
  std::size_t to_left = kPadding;
  char* to = out.room(to_left);
  iconv(state_.get(), nullptr, nullptr, &to, &to_left);
  out.resize(static_cast<std::size_t>(to - out.data()));
}

std::size_t Converter::decode(std::string_view text, bool last, Bytes& out) {
  const std::size_t size = text.size();
  while (const int error = convert(text, out)) {
    if (error == EINVAL && !last) break;
    const std::string_view bad = text.substr(0, unit_);
    out.append("\xFF");
    for (const char byte : bad) out.append(fmt::format("{:02X}", static_cast<std::uint8_t>(byte)));
    text.remove_prefix(bad.size());
  }
  if (last) flush(out);
  return size - text.size();
}

bool Converter::encode(std::string_view text, Bytes& out) {
  const int error = convert(text, out);
  flush(out);
  return error == 0;
}

}  // namespace dray::text
