#include "core/values/parse.h"

#include <limits>

#include "core/text.h"
#include "core/values/digits.h"
#include "core/values/moment.h"
#include "core/values/number.h"
#include "core/values/zone.h"

namespace dray::values {
namespace {

struct Request {
  const Column& text;
  const Type& type;
  bool guessed;
  Refusals& refusals;

  const Spelling& spelling() const { return text.type.spelling; }
  // The number, if its spelling is allowed here.
  std::optional<Number> number(std::string_view value) const {
    const std::optional<Number> read = read_number(value, spelling().decimal_separator);
    if (!guessed || !read) return read;
    const bool exact =
        read->exponent.empty() && read->fraction.size() <= type.scale && !read->is_negative_zero();
    return read->is_guessable() && (exact || type.kind == Kind::float64) ? read : std::nullopt;
  }
};

// A parser has two methods. `quick` is inlined into the loop and takes the commonest spellings,
// as they stand in the padded buffer. `full` takes any, trimmed.
template <class Parser>
[[gnu::noinline]] Problem parse_slowly(const Request& request, const Parser& parser,
                                       std::size_t row, typename Parser::Value& out) {
  out = {};
  if (request.text.is_null(row)) return Problem::none;
  const Problem problem = parser.full(trimmed(request.text.text(row)), out);
  if (problem != Problem::none) request.refusals.push_back({row, problem});
  return problem;
}

template <class Parser>
Column parse_with(const Request& request) {
  using Value = Parser::Value;
  const Parser parser(request);
  const std::size_t rows = request.text.rows;
  const char* bytes = request.text.values.data();
  const auto* offsets = request.text.offsets.as<std::int32_t>();
  Bytes values;
  auto* out = reinterpret_cast<Value*>(values.extend(rows * sizeof(Value)));
  for (std::size_t row = 0; row < rows; ++row) {
    const std::string_view text(bytes + offsets[row], bytes + offsets[row + 1]);
    if (parser.quick(text, out[row])) [[likely]] {
      continue;
    }
    if (parse_slowly(request, parser, row, out[row]) != Problem::none && request.guessed) break;
  }
  return {request.type, rows, request.text.validity, {}, values.finish()};
}

class BooleanParser {
 public:
  using Value = std::uint8_t;

  explicit BooleanParser(const Request& request) : guessed_(request.guessed) {}

  static bool quick(std::string_view text, Value& out) {
    out = text == "true" ? 1 : 0;
    return out == 1 || text == "false";
  }

  Problem full(std::string_view text, Value& out) const {
    static constexpr auto kWords =
        std::to_array<std::string_view>({"false", "true", "0", "1", "f", "t", "no", "yes"});
    for (std::size_t i = 0; i < (guessed_ ? 2 : kWords.size()); ++i) {
      out = i % 2;
      if (same_name(text, kWords[i])) return Problem::none;
    }
    return Problem::spelling;
  }

 private:
  bool guessed_;
};

// `Bits` is unsigned, and serves both signed and unsigned types.
template <class Bits>
class IntegerParser {
 public:
  using Value = Bits;

  explicit IntegerParser(const Request& request)
      : request_(request), range_(range_of(request.type)) {}

  bool quick(std::string_view text, Value& out) const {
    PlainNumber number;
    if (!read_plain_integer(text, number)) return false;
    out = static_cast<Value>(number.with_sign(number.digits));
    return number.digits <=
           static_cast<std::uint64_t>(number.negative ? -range_.least : range_.most);
  }

  Problem full(std::string_view text, Value& out) const {
    const std::optional<Number> number = request_.number(text);
    if (!number) {
      const std::optional<bool> truth = request_.guessed ? std::nullopt : read_truth(text);
      out = truth.value_or(false) ? 1 : 0;
      return truth ? Problem::none : Problem::spelling;
    }
    Wide wide;
    if (const Problem problem = scale_exactly(*number, 38, 0, wide); problem != Problem::none) {
      return problem;
    }
    const auto value = load<Int128>(reinterpret_cast<const char*>(wide.words.data()));
    out = static_cast<Value>(value);
    return value >= range_.least && value <= range_.most ? Problem::none : Problem::range;
  }

 private:
  const Request& request_;
  IntegerRange range_;
};

template <std::size_t Words>
class DecimalParser {
 public:
  using Value = std::array<std::uint64_t, Words>;

  explicit DecimalParser(const Request& request)
      : request_(request),
        point_(request.spelling().decimal_separator),
        scale_(request.type.scale),
        whole_(request.type.precision - scale_) {}

  bool quick(std::string_view text, Value& out) const {
    PlainNumber number;
    if (!read_plain_number(text, point_, number)) return false;
    const std::size_t zeros = scale_ - number.fraction;
    if (number.whole > whole_ || zeros >= kWordDigits) return false;
    if constexpr (Words == 1) {
      out[0] = number.with_sign(number.digits * kPowersOfTen[zeros]);
    } else {
      const UInt128 magnitude = UInt128{number.digits} * kPowersOfTen[zeros];
      out.fill(number.with_sign(1) >> 1);
      store(reinterpret_cast<char*>(out.data()), number.negative ? 0 - magnitude : magnitude);
    }
    return true;
  }

  Problem full(std::string_view text, Value& out) const {
    const std::optional<Number> number = request_.number(text);
    if (!number) return Problem::spelling;
    Wide wide;
    const Problem problem =
        scale_exactly(*number, request_.type.precision, request_.type.scale, wide);
    std::copy_n(wide.words.begin(), Words, out.begin());
    return problem;
  }

 private:
  const Request& request_;
  char point_;
  std::size_t scale_;
  std::size_t whole_;
};

template <class Float>
class FloatParser {
 public:
  using Value = Float;

  explicit FloatParser(const Request& request)
      : request_(request), point_(request.spelling().decimal_separator) {}

  // So few digits always print back. Both operands are exact, so the quotient is the nearest.
  bool quick(std::string_view text, Value& out) const {
    PlainNumber number;
    if (!read_plain_number(text, point_, number) ||
        number.whole + number.fraction > std::numeric_limits<Float>::digits10) {
      return false;
    }
    out = static_cast<Float>(number.with_sign(number.digits)) /
          static_cast<Float>(static_cast<std::int64_t>(kPowersOfTen[number.fraction]));
    return true;
  }

  Problem full(std::string_view text, Value& out) const {
    if (const std::optional<Number> number = request_.number(text)) {
      return nearest_float(*number, out);
    }
    const std::optional<double> named = read_non_finite(text);
    out = static_cast<Float>(named.value_or(0));
    return named ? Problem::none : Problem::spelling;
  }

 private:
  const Request& request_;
  char point_;
};

// For a time or a duration.
class ClockParser {
 public:
  using Value = std::int64_t;

  explicit ClockParser(const Request& request) : type_(request.type), guessed_(request.guessed) {}

  bool quick(std::string_view text, Value& out) const {
    CivilTime civil;
    if (text.size() != kIsoTimeSize || !read_iso_time(text.data(), civil)) return false;
    out = second_of_day(civil) * type_.ticks_per_second();
    return true;
  }

  Problem full(std::string_view text, Value& out) const {
    Moment moment;
    if (read_time(text, moment) && (moment.guessable || !guessed_)) {
      return ticks_of({second_of_day(moment.civil), moment.civil.nanosecond}, type_, out);
    }
    Seconds seconds;
    if (!read_duration(text, seconds)) return Problem::spelling;
    return type_.kind == Kind::duration ? ticks_of(seconds, type_, out) : Problem::range;
  }

 private:
  const Type& type_;
  bool guessed_;
};

// For a date, whose Value has 32 bits, or a timestamp.
template <class Integer>
class MomentParser {
 public:
  using Value = Integer;

  explicit MomentParser(const Request& request)
      : type_(request.type),
        guessed_(request.guessed),
        reader_(request.spelling().date_format),
        zone_(request.spelling().time_zone),
        iso_(reader_.reads_iso()),
        plain_micros_(type_.ticks_per_second() == kMicros &&
                      (!type_.instant || (!guessed_ && request.spelling().time_zone.empty()))) {}

  bool quick(std::string_view text, Value& out) const {
    CivilTime civil;
    if constexpr (kIsDate) {
      if (!iso_ || text.size() != kIsoDateSize || !read_iso_date(text.data(), civil)) return false;
      out = static_cast<Value>(days_of(civil));
    } else {
      if (!iso_ || text.size() < kIsoTimestampSize || !read_iso_timestamp(text.data(), civil)) {
        return false;
      }
      if (text.size() > kIsoTimestampSize || !plain_micros_) return finish_iso(civil, text, out);
      out = seconds_of(civil) * kMicros;
    }
    return true;
  }

  Problem full(std::string_view text, Value& out) const {
    Moment moment;
    const Problem problem = reader_.read(text, moment);
    return problem == Problem::none ? value_of(moment, out) : problem;
  }

 private:
  static constexpr bool kIsDate = sizeof(Value) == sizeof(std::int32_t);

  [[gnu::noinline]] bool finish_iso(CivilTime civil, std::string_view text, Value& out) const {
    Moment moment{.civil = civil, .has_time = true};
    return read_after_seconds(text.substr(kIsoTimestampSize), moment) &&
           value_of(moment, out) == Problem::none;
  }

  bool keeps_guess(const Moment& moment) const {
    return moment.guessable && moment.proves == Order::unknown && !(kIsDate && moment.has_time) &&
           moment.offset.has_value() == type_.instant;
  }

  Problem value_of(const Moment& moment, Value& out) const {
    if (guessed_ && !keeps_guess(moment)) return Problem::spelling;
    std::int64_t value = 0;
    const Problem problem = moment.civil.is_zero_date()
                                ? value_of_zero_date(moment.civil, type_, value)
                                : value_of_real_date(moment, value);
    out = static_cast<Value>(value);
    return problem;
  }

  Problem value_of_real_date(const Moment& moment, std::int64_t& out) const {
    std::int64_t seconds = seconds_of(moment.civil);
    if (moment.offset) {
      seconds -= *moment.offset;
      if (!type_.instant) seconds += zone_.offset_at(seconds);
    } else if (type_.instant) {
      if (const Problem problem = zone_.to_utc(seconds); problem != Problem::none) return problem;
    }
    return value_of_moment({seconds, moment.civil.nanosecond}, type_, out);
  }

  const Type& type_;
  bool guessed_;
  MomentReader reader_;
  Zone zone_;
  bool iso_;
  bool plain_micros_;  // The reading, in microseconds, is the value.
};

}  // namespace

std::optional<bool> read_truth(std::string_view text) {
  if (same_name(text, "true")) return true;
  return same_name(text, "false") ? std::optional(false) : std::nullopt;
}

Column parse(const Column& text, const Type& type, Strictness strictness, Refusals& refusals) {
  static constexpr std::array kIntegers = {
      parse_with<IntegerParser<std::uint8_t>>, parse_with<IntegerParser<std::uint16_t>>,
      parse_with<IntegerParser<std::uint32_t>>, parse_with<IntegerParser<std::uint64_t>>};
  static constexpr std::array kDecimals = {
      parse_with<DecimalParser<1>>, parse_with<DecimalParser<2>>, parse_with<DecimalParser<4>>};
  const Request request{text, type, strictness == Strictness::guessed, refusals};
  switch (type.kind) {
    case Kind::boolean:
      return parse_with<BooleanParser>(request);
    case Kind::float32:
      return parse_with<FloatParser<float>>(request);
    case Kind::float64:
      return parse_with<FloatParser<double>>(request);
    case Kind::decimal:
      return kDecimals.at(std::countr_zero(type.width() / 8))(request);
    case Kind::date:
      return parse_with<MomentParser<std::int32_t>>(request);
    case Kind::timestamp:
      return parse_with<MomentParser<std::int64_t>>(request);
    case Kind::time:
    case Kind::duration:
      return parse_with<ClockParser>(request);
    default:
      return kIntegers.at(std::countr_zero(type.width()))(request);
  }
}

}  // namespace dray::values
