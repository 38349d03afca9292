#include "cli/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <string_view>
#include <utility>

namespace dray::cli {
namespace {

// Makes mbrtowc and wcwidth speak UTF-8 on this thread, whatever the user's locale.
class Utf8Locale {
 public:
  Utf8Locale() : previous_(uselocale(utf8())) {}
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() { uselocale(previous_); }

 private:
  static locale_t utf8() {
    static locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return locale;
  }

  locale_t previous_;
};

struct Shown {
  std::string text;
  std::size_t width = 0;
};

Shown ascii(const std::string& text) { return {.text = text, .width = text.size()}; }

// These would reorder the rest of the line.
bool sets_direction(wchar_t code) {
  return (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

Shown take_character(std::string_view& text) {
  wchar_t code = 0;
  std::mbstate_t state{};
  const std::size_t length = std::mbrtowc(&code, text.data(), text.size(), &state);
  const bool valid = length > 0 && length <= 4 && code <= 0x10FFFF;
  const std::string_view bytes = text.substr(0, valid ? length : 1);
  text.remove_prefix(bytes.size());

  if (const std::size_t known = std::string_view("\t\n\r").find(bytes[0]); known < 3) {
    return ascii({'\\', "tnr"[known]});
  }
  const int width = valid && !sets_direction(code) ? wcwidth(code) : -1;
  if (width >= 0) return {.text = std::string(bytes), .width = static_cast<std::size_t>(width)};
  if (bytes.size() > 1) return ascii(fmt::format("\\u{{{:X}}}", static_cast<int>(code)));
  return ascii(fmt::format("\\x{:02X}", static_cast<unsigned char>(bytes[0])));
}

Shown shown(std::string_view text, std::size_t widest) {
  Shown cell;
  while (!text.empty()) {
    const Shown character = take_character(text);
    if (cell.width + character.width > widest) {
      return {.text = cell.text + "...", .width = cell.width + 3};
    }
    cell.text += character.text;
    cell.width += character.width;
  }
  return cell;
}

}  // namespace

std::string render_table(const std::vector<TableColumn>& columns, std::size_t headings,
                         std::size_t widest) {
  const Utf8Locale locale;
  std::vector<std::string> lines;
  for (const TableColumn& column : columns) {
    std::vector<Shown> cells;
    std::size_t width = 0;
    for (const std::string& text : column.cells) {
      cells.push_back(shown(text, widest));
      width = std::max(width, cells.back().width);
    }
    if (headings > 0) {
      cells.insert(cells.begin() + static_cast<std::ptrdiff_t>(headings),
                   ascii(std::string(width, '-')));
    }
    lines.resize(cells.size());
    for (std::size_t line = 0; line < cells.size(); ++line) {
      const std::string padding(width - cells[line].width, ' ');
      lines[line] += column.numeric ? padding + cells[line].text : cells[line].text + padding;
      lines[line] += "  ";
    }
  }
  std::string table;
  for (const std::string& line : lines) {
    table.append(line, 0, line.find_last_not_of(' ') + 1).push_back('\n');
  }
  return table;
}

}  // namespace dray::cli
