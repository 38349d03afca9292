#include "connectors/mysql/sink/checks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <unordered_map>
#include <utility>

#include "connectors/mysql/collation.h"
#include "connectors/mysql/sink/json_check.h"
#include "connectors/mysql/sink/wire_rows.h"
#include "dray/calendar.h"

namespace dray::mysql {
namespace {

constexpr char32_t kFirstSupplementary = 0x10000;
constexpr unsigned char kFirstNonAscii = 0x80;
constexpr unsigned char kFirstSupplementaryLead = 0xF0;

// Only the server knows its tables, and some map two characters to one. So it is sent them all.
Repertoire ask_repertoire(Connection& connection, const std::string& charset) {
  std::u32string sent = U"\U0001F600";
  std::string utf16 = "D83DDE00";
  for (char32_t code = 0; code < kFirstSupplementary; ++code) {
    if (code >= 0xD800 && code <= 0xDFFF) continue;
    sent += code;
    fmt::format_to(std::back_inserter(utf16), "{:04X}", static_cast<unsigned>(code));
  }
  const std::string answer =
      connection
          .value(fmt::format("SELECT CONVERT(CONVERT(_utf16 X'{}' USING {}) USING utf8mb4)", utf16,
                             identifier(charset)))
          .value_or("");
  std::string_view rest = answer;
  Repertoire repertoire;
  for (const char32_t code : sent) {
    if (rest.empty() || take_character(rest) != code) continue;
    if (code < kFirstSupplementary) {
      repertoire.basic.set(code);
    } else {
      repertoire.supplementary = true;
    }
  }
  while (repertoire.safe_below < kFirstNonAscii && repertoire.basic[repertoire.safe_below]) {
    ++repertoire.safe_below;
  }
  return repertoire;
}

// Has no early exit, so that the compiler takes many bytes at a time.
unsigned char highest_byte(const Column& values) {
  if (values.rows == 0) return 0;
  const std::size_t first = values.offset(0);
  unsigned char highest = 0;
  for (const char byte :
       std::string_view(values.values.data() + first, values.offset(values.rows) - first)) {
    highest = std::max(highest, static_cast<unsigned char>(byte));
  }
  return highest;
}

// Checks one column of one batch.
class ColumnCheck {
 public:
  ColumnCheck(const TableColumn& column, const Column& values, std::size_t position,
              std::vector<Fault>& faults)
      : column_(column), values_(values), position_(position), faults_(faults) {}

  void run() {
    switch (column_.family) {
      case Family::integer:
        if (column_.length == 24) medium_integers();
        return;
      case Family::bit:
        return in_range<std::uint64_t>(0, ~std::uint64_t{0} >> (64 - column_.length));
      case Family::year:
        return years();
      case Family::decimal:
        if (column_.is_unsigned) unsigned_decimals();
        return;
      case Family::floating:
        return column_.type.kind == Kind::float32 ? floats<float>() : floats<double>();
      case Family::date:
        return calendar<std::int32_t>({0, 1, 1}, {9999, 12, 31});
      case Family::datetime:
        return calendar<std::int64_t>({0, 1, 1}, {9999, 12, 31, 23, 59, 59});
      case Family::timestamp:
        return calendar<std::int64_t>({1970, 1, 1, 0, 0, 1}, {2038, 1, 19, 3, 14, 7});
      case Family::time:
        return in_range<std::int64_t>(-kLongestTime, kLongestTime);
      case Family::fixed_text:
        trailing_spaces();
        return lengths();
      case Family::text:
      case Family::binary:
        return lengths();
      case Family::fixed_binary:
        return exact_lengths();
      case Family::enumeration:
        return enumerations();
      case Family::set:
        return sets();
      case Family::json:
        return documents();
      case Family::geometry:
        return;  // The server refuses what it cannot keep.
    }
  }

  void minus_zeros() {
    for (std::size_t row = 0; row < values_.rows; ++row) {
      const double value = values_.type.kind == Kind::float32 ? values_.value<float>(row)
                                                              : values_.value<double>(row);
      if (value != 0 || !std::signbit(value)) continue;
      refuse(row, "would lose its sign in MariaDB", "add 0.0 to it with --select");
    }
  }

  void characters(const Repertoire& repertoire) {
    if (highest_byte(values_) < repertoire.safe_below) return;
    each_text([&](std::size_t row, std::string_view text) {
      while (!text.empty()) {
        const char32_t code = take_character(text);
        if (code < kFirstSupplementary ? repertoire.basic[code] : repertoire.supplementary)
          continue;
        return refuse(row,
                      fmt::format("holds U+{:04X}, which the character set {} lacks",
                                  static_cast<unsigned>(code), column_.charset()),
                      "convert the column to utf8mb4");
      }
    });
  }

 private:
  static constexpr std::int64_t kLongestTime = (839LL * 3600 - 1) * 1'000'000;

  void refuse(std::size_t row, std::string reason, std::string hint = {}) {
    if (!values_.is_null(row))
      faults_.push_back({row, position_, std::move(reason), std::move(hint)});
  }

  void refuse_range(std::size_t row) {
    refuse(row, "is out of range for " + column_.type_name(), "give the column a wider type");
  }

  template <class Visit>
  void each_text(Visit visit) {
    for (std::size_t row = 0; row < values_.rows; ++row) visit(row, values_.text(row));
  }

  template <class T>
  void in_range(T least, T most) {
    for (std::size_t row = 0; row < values_.rows; ++row) {
      if (values_.value<T>(row) < least || values_.value<T>(row) > most) refuse_range(row);
    }
  }

  void medium_integers() {
    column_.is_unsigned ? in_range<std::uint32_t>(0, 0xFF'FFFF)
                        : in_range<std::int32_t>(-0x80'0000, 0x7F'FFFF);
  }

  // The server would read 1 to 99 as years near 2000.
  void years() {
    for (std::size_t row = 0; row < values_.rows; ++row) {
      const auto year = values_.value<std::int16_t>(row);
      if (year != 0 && (year < 1901 || year > 2155)) {
        refuse(row, "is not a YEAR", "a YEAR is 0000, or 1901 to 2155 in four digits");
      }
    }
  }

  void unsigned_decimals() {
    const std::size_t width = values_.type.width();
    for (std::size_t row = 0; row < values_.rows; ++row) {
      if (values_.value<std::int8_t>((row + 1) * width - 1) < 0) refuse_range(row);
    }
  }

  template <class Float>
  void floats() {
    const int decimals = column_.decimals.value_or(0);
    const double bound = column_.decimals
                             ? std::pow(10.0, static_cast<double>(column_.length) - decimals)
                             : HUGE_VAL;
    for (std::size_t row = 0; row < values_.rows; ++row) {
      const auto value = values_.value<Float>(row);
      if (!std::isfinite(value)) {
        refuse(row, "is not a finite number, and MySQL holds no other",
               "make it NULL with -r null or --select");
      } else if (std::abs(value) >= bound || (column_.is_unsigned && value < 0)) {
        refuse_range(row);
      } else if (column_.decimals && !survives_rounding(value, decimals)) {
        refuse(row, "would be rounded by " + column_.type_name(), "round it with --select");
      }
    }
  }

  template <class Float>
  static bool survives_rounding(Float value, int decimals) {
    const std::string text = fmt::format("{:.{}f}", value, decimals);
    Float read = 0;
    std::from_chars(text.data(), text.data() + text.size(), read);
    return read == value;
  }

  template <class Ticks>
  void calendar(const CivilTime& first, const CivilTime& last) {
    constexpr bool kDate = sizeof(Ticks) == sizeof(std::int32_t);
    const Type& type = values_.type;
    const auto ticks_of = [&](const CivilTime& civil) -> std::int64_t {
      return kDate ? date_of(civil) : timestamp_of(civil, type);
    };
    const std::int64_t least = ticks_of(first);
    const std::int64_t most = ticks_of(last) + (kDate ? 0 : type.ticks_per_second() - 1);
    for (std::size_t row = 0; row < values_.rows; ++row) {
      const auto value = values_.value<Ticks>(row);
      if (value >= least && value <= most) continue;
      const CivilTime civil = kDate ? civil_of_date(static_cast<std::int32_t>(value), type)
                                    : civil_of_timestamp(value, type);
      // A TIMESTAMP has only the one zero date.
      if (column_.family == Family::timestamp ? value != ticks_of({}) : !civil.is_zero_date()) {
        refuse_range(row);
      }
    }
  }

  // The bytes of a TEXT in another character set are left for the server to count.
  void lengths() {
    const bool in_bytes = column_.length_in_bytes;
    if (in_bytes && !column_.collation.empty() && !column_.collation.starts_with("utf8")) return;
    each_text([&](std::size_t row, std::string_view text) {
      if (text.size() <= column_.length) return;
      const auto length = static_cast<std::size_t>(std::ranges::count_if(
          text, [&](char byte) { return in_bytes || (byte & 0xC0) != 0x80; }));
      if (length <= column_.length) return;
      refuse(row,
             fmt::format("has {} {}, too many for {}", length, in_bytes ? "bytes" : "characters",
                         column_.type_name()),
             "give the column a longer type");
    });
  }

  void trailing_spaces() {
    each_text([&](std::size_t row, std::string_view text) {
      if (!text.ends_with(' ')) return;
      refuse(row, fmt::format("ends in a space, which {} drops", column_.type_name()),
             "trim it with -r trim=true, or make the column a VARCHAR");
    });
  }

  void exact_lengths() {
    each_text([&](std::size_t row, std::string_view bytes) {
      if (bytes.size() == column_.length) return;
      refuse(row,
             fmt::format("has {} bytes, but {} holds exactly {}", bytes.size(), column_.type_name(),
                         column_.length),
             "make the column a VARBINARY");
    });
  }

  // The server prints a label's supplementary characters as '?'.
  std::optional<std::size_t> find_label(std::string_view text) {
    if (labels_.empty()) {
      for (const std::string& label : column_.labels) labels_.emplace(label, labels_.size());
    }
    if (const auto found = labels_.find(text); found != labels_.end()) return found->second;
    std::string printed;
    while (!text.empty()) {
      const std::string_view before = text;
      const bool basic = take_character(text) < kFirstSupplementary;
      printed += basic ? before.substr(0, before.size() - text.size()) : "?";
    }
    const auto found = labels_.find(printed);
    return found == labels_.end() ? std::nullopt : std::optional(found->second);
  }

  // The server would also take another letter case, or a label's number.
  void enumerations() {
    each_text([&](std::size_t row, std::string_view text) {
      if (values_.is_null(row) || find_label(text)) return;
      refuse(row, "is not a label of this ENUM", suggest(text, column_.labels));
    });
  }

  void sets() {
    each_text([&](std::size_t row, std::string_view text) {
      std::optional<std::size_t> previous;
      for (std::size_t start = 0; !text.empty() && start <= text.size();) {
        const std::string_view member = text.substr(start, text.find(',', start) - start);
        const std::optional<std::size_t> label = find_label(member);
        if (!label) {
          return refuse(row, fmt::format("holds {}, not a label of this SET", dray::quoted(member)),
                        suggest(member, column_.labels));
        }
        if (label <= previous) {
          return refuse(row, "would be respelled by this SET",
                        fmt::format("list labels once each, in the order {}",
                                    fmt::join(column_.labels, ",")));
        }
        previous = label;
        start += member.size() + 1;
      }
    });
  }

  void documents() {
    each_text([&](std::size_t row, std::string_view text) {
      if (std::optional<std::string> loss = json_loss(text)) {
        refuse(row, std::move(*loss), "a LONGTEXT column keeps a document as it is written");
      }
    });
  }

  const TableColumn& column_;
  const Column& values_;
  std::size_t position_;
  std::vector<Fault>& faults_;
  std::unordered_map<std::string_view, std::size_t> labels_;
};

}  // namespace

Checks::Checks(Connection& connection, std::vector<TableColumn> columns, std::size_t max_packet)
    : columns_(std::move(columns)),
      max_packet_(max_packet),
      drops_minus_zero_(connection.kind() == ServerKind::mariadb) {
  for (const TableColumn& column : columns_) {
    const std::string charset = column.charset();
    const bool complete = charset.empty() || charset == "utf8mb4" || charset == "binary";
    if (complete || repertoires_.contains(charset)) continue;
    repertoires_[charset] = charset == "utf8mb3" ? Repertoire{.basic = ~std::bitset<0x10000>(),
                                                              .safe_below = kFirstSupplementaryLead}
                                                 : ask_repertoire(connection, charset);
  }
}

void Checks::check(const Batch& batch, std::vector<Fault>& faults) const {
  for (std::size_t at = 0; at < columns_.size(); ++at) {
    ColumnCheck check(columns_[at], batch.columns[at], at, faults);
    check.run();
    if (drops_minus_zero_ && columns_[at].family == Family::floating) check.minus_zeros();
    const auto repertoire = repertoires_.find(columns_[at].charset());
    if (repertoire != repertoires_.end()) check.characters(repertoire->second);
  }
  check_row_sizes(batch, faults);
}

void Checks::check_row_sizes(const Batch& batch, std::vector<Fault>& faults) const {
  const RowSizes sizes(batch.columns);
  if (sizes.packet_bytes(0, batch.rows()) <= max_packet_) return;
  for (std::size_t row = 0; row < batch.rows(); ++row) {
    if (sizes.packet_bytes(row, row + 1) <= max_packet_) continue;
    const auto longest = std::ranges::max_element(batch.columns, {}, [&](const Column& column) {
      return column.type.is_bytes() ? column.text(row).size() : 0;
    });
    faults.push_back({row, static_cast<std::size_t>(longest - batch.columns.begin()),
                      fmt::format("makes its row larger than the server's max_allowed_packet, {} "
                                  "bytes",
                                  max_packet_),
                      "raise max_allowed_packet on the server"});
  }
}

}  // namespace dray::mysql
