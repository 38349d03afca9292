#include "core/values/moment.h"

#include <array>
#include <span>

#include "dray/error.h"

namespace dray::values {
namespace {

constexpr auto kMonths =
    std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july",
                                     "august", "september", "october", "november", "december"});
constexpr auto kWeekdays = std::to_array<std::string_view>(
    {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"});

constexpr auto kYearFirst =
    std::to_array<std::string_view>({"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日"});
constexpr auto kMonthByName = std::to_array<std::string_view>(
    {"%d %b %Y", "%d-%b-%Y", "%d/%b/%Y", "%b %d, %Y", "%b %d %Y", "%a, %d %b %Y", "%a, %b %d, %Y"});
constexpr std::string_view kDirectives = "YymdebBhaAHIMSfpzFT%";

// Each method takes what it names from the front of the text, or returns false.
class Scanner {
 public:
  Scanner(std::string_view text, Moment& out) : text_(text), out_(out), civil_(out.civil) {}

  bool at_end() const { return text_.empty(); }

  bool letter(char wanted) {
    if (!text_.starts_with(wanted)) return false;
    text_.remove_prefix(1);
    return true;
  }

  bool spaces() {
    const std::size_t before = text_.size();
    while (letter(' ') || word("\u202F")) continue;
    return text_.size() < before;
  }

  template <class Integer>
  bool number(std::size_t fewest, std::size_t most, Integer& out) {
    std::size_t count = 0;
    for (out = 0; count < std::min(most, text_.size()) && is_digit(text_[count]); ++count) {
      out = out * 10 + (text_[count] - '0');
    }
    text_.remove_prefix(count);
    return count >= fewest;
  }

  bool format(std::string_view format) {
    for (std::size_t i = 0; i < format.size(); ++i) {
      if (format[i] == '%') {
        ++i;
        // Fields that touch, as in %Y%m%d, can only be told apart at their full width.
        const bool packed =
            format.substr(i + 1).starts_with('%') || (i > 2 && format[i - 3] == '%');
        if (!directive(format[i], packed ? 2 : 1)) return false;
      } else if (!(format[i] == ' ' ? spaces() : letter(format[i]))) {
        return false;
      }
    }
    return true;
  }

  // ISO 8601's form for years outside 0000 to 9999.
  bool signed_year() {
    const bool negative = letter('-');
    if (!(negative || letter('+')) || !number(4, 7, civil_.year)) return false;
    if (negative) civil_.year = -civil_.year;
    return true;
  }

  // All that may follow a date, up to the end.
  bool rest() {
    if (!out_.has_time && !at_end()) {
      const bool marked = letter('T') || letter('t') || letter(':') || letter(',');
      if (!(spaces() || marked) || !clock()) return false;
    }
    return at_end() || (!out_.offset && final_offset());
  }

  bool clock() {
    if (!directive('H', 1) || !letter(':') || !directive('M', 2)) return false;
    has_seconds_ = letter(':');
    if (has_seconds_ && !(directive('S', 2) && optional_fraction())) return false;
    spaces();
    has_half_day_ = half_day();
    return true;
  }

  bool is_full_clock() const { return has_seconds_ || has_half_day_; }

  bool optional_fraction() { return !(letter('.') || letter(',')) || fraction(); }

  bool final_offset() {
    spaces();
    return offset() && at_end();
  }

 private:
  bool word(std::string_view wanted) {
    if (!same_name(text_.substr(0, wanted.size()), wanted)) return false;
    text_.remove_prefix(wanted.size());
    return true;
  }

  // In full or by its first three letters; `out` counts from 1.
  bool name(std::span<const std::string_view> names, int& out) {
    if (at_end() || is_digit(text_[0])) return false;
    for (out = 1; out <= std::ssize(names); ++out) {
      if (word(names[out - 1]) || word(names[out - 1].substr(0, 3))) return true;
    }
    return false;
  }

  bool fraction() {
    const std::size_t before = text_.size();
    if (!number(1, 9, civil_.nanosecond)) return false;
    civil_.nanosecond *= static_cast<int>(kPowersOfTen[9 - (before - text_.size())]);
    while (letter('0')) continue;
    return true;
  }

  bool half_day() {
    if (at_end() || civil_.hour < 1 || civil_.hour > 12) return false;
    const bool afternoon = word("pm") || word("p.m.");
    if (!afternoon && !word("am") && !word("a.m.")) return false;
    civil_.hour = civil_.hour % 12 + (afternoon ? 12 : 0);
    return true;
  }

  bool offset() {
    const bool utc = letter('Z') || letter('z') || word("utc") || word("gmt");
    const bool west = letter('-');
    int hours = 0;
    int minutes = 0;
    int seconds = 0;
    if (west || letter('+')) {
      if (!number(1, 2, hours)) return false;
      if ((letter(':') || next_is_digit()) && !number(2, 2, minutes)) return false;
      if (letter(':') && !number(2, 2, seconds)) return false;
    } else if (!utc) {
      return false;
    }
    out_.offset = (hours * 3600 + minutes * 60 + seconds) * (west ? -1 : 1);
    return hours < 24 && minutes < 60 && seconds < 60;
  }

  bool next_is_digit() const { return !at_end() && is_digit(text_[0]); }

  bool directive(char code, std::size_t fewest) {
    int weekday = 0;
    switch (code) {
      case 'Y':
        return number(4, 4, civil_.year);
      case 'y':
        if (!number(2, 2, civil_.year)) return false;
        civil_.year += civil_.year < 69 ? 2000 : 1900;
        return true;
      case 'm':
        return number(fewest, 2, civil_.month);
      case 'd':
      case 'e':
        return number(fewest, 2, civil_.day);
      case 'b':
      case 'B':
      case 'h':
        return name(kMonths, civil_.month);
      case 'a':
      case 'A':
        return name(kWeekdays, weekday);
      case 'H':
      case 'I':
        out_.has_time = true;
        return number(fewest, 2, civil_.hour) && civil_.hour < 24;
      case 'M':
        return number(fewest, 2, civil_.minute) && civil_.minute < 60;
      case 'S':
        return number(fewest, 2, civil_.second) && civil_.second < 60;
      case 'f':
        return fraction();
      case 'p':
        return half_day();
      case 'z':
        return offset();
      case 'F':
        return format("%Y-%m-%d");
      case 'T':
        return format("%H:%M:%S");
      default:
        return letter(code);
    }
  }

  std::string_view text_;
  Moment& out_;
  CivilTime& civil_;
  bool has_seconds_ = false;
  bool has_half_day_ = false;
};

bool matches(std::string_view text, std::string_view format, Moment& out) {
  out = {};
  Scanner scanner(text, out);
  return scanner.format(format) && scanner.rest();
}

bool matches_any(std::string_view text, std::span<const std::string_view> formats, Moment& out) {
  return std::ranges::any_of(formats, [&](auto format) { return matches(text, format, out); });
}

bool matches_signed_year(std::string_view text, Moment& out) {
  out = {};
  Scanner scanner(text, out);
  return scanner.signed_year() && scanner.format("-%m-%d") && scanner.rest() &&
         !out.civil.is_zero_date();
}

Problem check_date(const CivilTime& civil) {
  const bool zero = civil.is_zero_date() && civil.month <= 12 && civil.day <= 31;
  return zero || is_real_date(civil) ? Problem::none : Problem::no_such_date;
}

// The letters of the format's directives, in order.
std::string directives_of(const std::string& format) {
  std::string codes;
  for (std::size_t i = format.find('%'); i != std::string::npos; i = format.find('%', i + 2)) {
    if (kDirectives.find(format[i + 1]) == std::string_view::npos) {
      throw Error(Code::usage, "date_format",
                  dray::quoted(format.substr(i, 2)) + " is not a part of a date",
                  "use %Y %y %m %b %d %a %H %I %M %S %f %p %z");
    }
    codes += format[i + 1] == 'F' ? "Ymd" : format.substr(i + 1, 1);
  }
  return codes;
}

}  // namespace

MomentReader::MomentReader(const std::string& format) : format_(format) {
  if (format.empty()) return;
  const std::string codes = directives_of(format);
  const std::size_t year = codes.find_first_of("Yy");
  const std::size_t month = codes.find_first_of("mbBh");
  const std::size_t day = codes.find_first_of("de");
  if (std::max({year, month, day}) == std::string::npos) {
    throw Error(Code::usage, "date_format", dray::quoted(format) + " lacks a year, month or day",
                "write it as for strptime: %d/%m/%Y");
  }
  reads_iso_ = day < year || month < day;
  if (codes[month] == 'm' && year > std::max(month, day)) {
    order_ = day < month ? Order::day_first : Order::month_first;
  }
}

Problem MomentReader::read(std::string_view text, Moment& out) const {
  if ((has_format() && matches(text, format_, out)) ||
      (reads_iso_ && matches_any(text, kYearFirst, out))) {
    return check_date(out.civil);
  }
  if (const Problem problem = read_year_last(text, out); problem != Problem::spelling) {
    return problem;
  }
  if (matches_any(text, kMonthByName, out)) return check_date(out.civil);
  if (matches_signed_year(text, out) || (!has_format() && matches(text, "%Y%m%d", out))) {
    out.guessable = false;
    return check_date(out.civil);
  }
  const bool short_year = matches(text, "%d/%m/%y", out) || matches(text, "%d-%b-%y", out);
  return short_year ? Problem::short_year : Problem::spelling;
}

Problem MomentReader::read_year_last(std::string_view text, Moment& out) const {
  CivilTime& civil = out.civil;
  if (matches(text, "%d.%m.%Y", out)) {
    if (format_.starts_with("%m.")) std::swap(civil.day, civil.month);
    return check_date(civil);
  }
  if (!matches(text, "%d/%m/%Y", out) && !matches(text, "%d-%m-%Y", out)) return Problem::spelling;
  if (order_ == Order::unknown && civil.day != civil.month) {
    if (civil.is_zero_date()) return Problem::no_such_date;
    if (civil.day <= 12 && civil.month <= 12) return Problem::day_or_month;
    out.proves = civil.day > 12 ? Order::day_first : Order::month_first;
  }
  if (order_ == Order::month_first || out.proves == Order::month_first) {
    std::swap(civil.day, civil.month);
  }
  return check_date(civil);
}

bool read_time(std::string_view text, Moment& out) {
  out = {};
  Scanner scanner(text, out);
  if (!scanner.clock() || !scanner.at_end()) return false;
  out.guessable = scanner.is_full_clock();
  return true;
}

bool read_duration(std::string_view text, Seconds& out) {
  Moment parts;
  Scanner scanner(text, parts);
  const bool negative = scanner.letter('-');
  std::int64_t hours = 0;
  if (!scanner.number(1, 12, hours) || !scanner.format(":%M")) return false;
  if (!scanner.at_end() && (!scanner.format(":%S") || !scanner.optional_fraction())) return false;
  out = {hours * 3600 + second_of_day(parts.civil), parts.civil.nanosecond};
  if (negative && out.nanos != 0) out = {out.whole + 1, static_cast<int>(kNanos) - out.nanos};
  if (negative) out.whole = -out.whole;
  return scanner.at_end();
}

std::optional<int> read_offset(std::string_view text) {
  Moment moment;
  return Scanner(text, moment).final_offset() ? moment.offset : std::nullopt;
}

bool read_after_seconds(std::string_view text, Moment& out) {
  Scanner scanner(text, out);
  return scanner.optional_fraction() && (scanner.at_end() || scanner.final_offset());
}

}  // namespace dray::values
