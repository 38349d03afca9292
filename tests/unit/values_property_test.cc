#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <bit>
#include <chrono>
#include <cmath>
#include <limits>

#include "dray/calendar.h"
#include "property.h"
#include "values_support.h"

namespace dray {
namespace {

// Of any length, and with the ends of the range.
std::int64_t any_bits() {
  const auto bits = *rc::gen::resize(100, rc::gen::arbitrary<std::int64_t>());
  const auto end = *rc::gen::element(std::numeric_limits<std::int64_t>::min(),
                                     std::numeric_limits<std::int64_t>::max(), bits, bits);
  return end >> *rc::gen::resize(100, rc::gen::inRange(0, 64));
}

template <class T>
std::string round_trip(const Type& type, T value, const Spelling& spelling = {}) {
  ColumnBuilder builder(type);
  builder.append_value(value);
  const Column column = builder.finish();
  const Texts texts = texts_of(column, spelling);
  std::vector<Fault> faults;
  const bool same =
      convert(text_column(texts, spelling), type, faults).values.view() == column.values.view();
  return same && faults.empty() ? *texts[0] : "not read back: " + *texts[0];
}

TEST(ValueProperties, IntegersPrintAsTheLibraryDoes) {
  for_all(2000, [] {
    const std::int64_t bits = any_bits();
    const auto check = [](Kind kind, auto value) {
      RC_ASSERT(round_trip({.kind = kind}, value) == std::to_string(value));
    };
    check(Kind::int64, bits);
    check(Kind::uint64, static_cast<std::uint64_t>(bits));
    check(Kind::int32, static_cast<std::int32_t>(bits));
    check(Kind::uint16, static_cast<std::uint16_t>(bits));
    check(Kind::int8, static_cast<std::int8_t>(bits));
  });
}

TEST(ValueProperties, FloatsAgreeWithStrtod) {
  for_all(2000, [] {
    const auto bits = *rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>());
    const double short_one = static_cast<double>(any_bits() % 1'000'000'000) / 1000;
    for (const double value : {std::bit_cast<double>(bits), short_one}) {
      if (std::isnan(value)) continue;
      RC_ASSERT(std::strtod(round_trip({.kind = Kind::float64}, value).c_str(), nullptr) == value);
      const auto narrow = static_cast<float>(value);
      RC_ASSERT(std::strtof(round_trip({.kind = Kind::float32}, narrow).c_str(), nullptr) ==
                narrow);
    }
  });
}

TEST(ValueProperties, DecimalsKeepEveryDigit) {
  for_all(2000, [] {
    const auto below = [](int end) { return *rc::gen::resize(100, rc::gen::inRange(0, end)); };
    const int precision = 1 + below(76);
    const int scale = below(precision + 1);
    std::string digits;
    for (int count = below(precision + 1); count > 0; --count) digits += std::to_string(below(10));
    digits.erase(0, digits.find_first_not_of('0'));
    const bool negative = !digits.empty() && below(2) == 1;
    std::string text = fmt::format("{}{:0>{}}", negative ? "-" : "", digits, scale + 1);
    if (scale > 0) text.insert(text.size() - scale, ".");
    std::vector<Fault> faults;
    const Column column = convert(text_column({text}), Type::decimal(precision, scale), faults);
    RC_ASSERT(text_of(column, 0) == text);
    std::uint64_t low_word = 0;
    for (const char digit : digits) low_word = low_word * 10 + (digit - '0');
    RC_ASSERT(column.value<std::uint64_t>(0) == (negative ? 0 - low_word : low_word));
  });
}

TEST(ValueProperties, EveryDayAgreesWithChrono) {
  const Type date{.kind = Kind::date};
  for (int day = -719'528; day <= 2'932'896; day += day > -30'000 && day < 50'000 ? 1 : 97) {
    const std::chrono::year_month_day expected{std::chrono::sys_days(std::chrono::days(day))};
    ASSERT_EQ(round_trip(date, day),
              fmt::format("{:04}-{:02}-{:02}", static_cast<int>(expected.year()),
                          static_cast<unsigned>(expected.month()),
                          static_cast<unsigned>(expected.day())));
    ASSERT_EQ(date_of(civil_of_date(day, date)), day);
  }
}

TEST(ValueProperties, TimestampsAgreeWithGmtime) {
  for_all(2000, [] {
    const std::time_t seconds = any_bits() % 30'000'000'000;
    std::tm parts{};
    std::array<char, 32> text{};
    std::strftime(text.data(), text.size(), "%F %T", gmtime_r(&seconds, &parts));
    RC_ASSERT(round_trip(type_named("timestamp"), seconds * 1'000'000) == text.data());
  });
}

TEST(ValueProperties, AnyTicksReadBack) {
  for_all(2000, [] {
    const std::int64_t bits = any_bits();
    const Spelling spelling{*rc::gen::element<std::string>("", "-03:30", "Europe/Dublin")};
    for (const char* name : {"timestamp", "timestamp(9)", "timestamptz", "timestamptz(9)",
                             "duration", "duration(9)"}) {
      RC_ASSERT(!round_trip(type_named(name), bits, spelling).starts_with("not"));
    }
    RC_ASSERT(!round_trip(type_named("date"), static_cast<std::int32_t>(bits)).starts_with("not"));
  });
}

Guess guess_of(const Texts& texts, const Spelling& spelling = {}) {
  TypeGuesser guesser(spelling);
  guesser.observe(text_column(texts));
  return guesser.guess();
}

TEST(Guess, FindsTheTypeThatLosesNothing) {
  const std::vector<std::pair<Texts, std::string>> cases = {
      {{"true", "FALSE", std::nullopt}, "BOOLEAN"},
      {{"yes", "no"}, "VARCHAR"},
      {{"0", "1", " 2", "-9223372036854775808"}, "BIGINT"},
      {{"1", "18446744073709551615"}, "BIGINT UNSIGNED"},
      {{"-1", "18446744073709551615"}, "DECIMAL(38,0)"},
      {{"0.10", "7"}, "DECIMAL(18,2)"},
      {{"0.123456789012345678"}, "DECIMAL(18,18)"},
      {{"0.1", std::string(64, '9')}, "DECIMAL(65,1)"},
      {{"0.1", std::string(65, '9')}, "VARCHAR"},
      {{"1.5", "1e-7", "NaN"}, "DOUBLE"},
      {{"1.5", "-0.0"}, "DOUBLE"},
      {{"1e3", "9007199254740993"}, "VARCHAR"},
      {{"1", "007"}, "VARCHAR"},
      {{"+15551234567"}, "VARCHAR"},
      {{"-0"}, "VARCHAR"},
      {{"Nan"}, "VARCHAR"},
      {{"12e345678901"}, "VARCHAR"},
      {{"0e462097"}, "VARCHAR"},
      {{"1", ""}, "VARCHAR"},
      {{"12,50", "1,234"}, "DECIMAL(18,3)"},
      {{"2024-03-01", "1 Mar 2024"}, "DATE"},
      {{"20240301"}, "BIGINT"},
      {{"2024-03-01", "2024-03-01T01:02"}, "TIMESTAMP(0)"},
      {{"2024-03-01 01:02:03.1234"}, "TIMESTAMP(6)"},
      {{"2024-03-01 01:02:03.5Z"}, "TIMESTAMPTZ(3)"},
      {{"2024-03-01 01:02:03Z", "2024-03-01 01:02:03"}, "VARCHAR"},
      {{"2024-03-01 01:02:03.123456789", "9999-12-31"}, "VARCHAR"},
      {{"01:02:03", "1:02 PM"}, "TIME(0)"},
      {{"3:45"}, "VARCHAR"},
  };
  for (const auto& [texts, name] : cases) {
    EXPECT_EQ(name_of(guess_of(texts).type), name) << testing::PrintToString(texts);
  }
}

TEST(Guess, EvidenceSettlesSpellingsAndNotesExplainNearMisses) {
  EXPECT_EQ(guess_of({"01/02/2024", "31/12/2024"}).spelling.date_format, "%d/%m/%Y");
  EXPECT_EQ(guess_of({"01/02/2024", "12/31/2024"}).spelling.date_format, "%m/%d/%Y");
  EXPECT_EQ(guess_of({"1,234", "12,5"}).spelling.decimal_separator, ',');
  EXPECT_EQ(guess_of({"20240301"}, {.date_format = "%Y%m%d"}).type.kind, Kind::date);
  const std::vector<std::tuple<Texts, std::string, bool>> misses = {
      {{"1", "NA"}, "-r null=NA", false},
      {{"01/02/2024"}, "-r date_format=", true},
      {{"31/12/2024", "12/31/2024"}, "others with the month", false},
      {{"1.000000000000000056e-01"}, "x::double", false},
      {{"1,234"}, "-r decimal_separator=,", true},
      {{"1,234.50", "7.25"}, "thousands", false}};
  for (const auto& [texts, note, undecided] : misses) {
    const Guess guess = guess_of(texts);
    EXPECT_EQ(guess.type.kind, Kind::string);
    EXPECT_NE(guess.note.find(note), std::string::npos) << guess.note;
    EXPECT_EQ(guess.undecided, undecided) << guess.note;
  }
  EXPECT_EQ(guess_of({"a", "NA"}).note, "");
  EXPECT_FALSE(guess_of({std::nullopt}).saw_values);
}

const std::vector<std::string> kAwkward = {"0",
                                           "-0",
                                           "-0.0",
                                           "7",
                                           " 7 ",
                                           "-7",
                                           "007",
                                           "+7",
                                           "7.",
                                           ".5",
                                           "1.5",
                                           "1.50",
                                           "1.500",
                                           "1,5",
                                           "1,234",
                                           "1,234.5",
                                           "1e3",
                                           "0e0",
                                           "0e5",
                                           "1e999",
                                           "nan",
                                           "9007199254740993",
                                           "9223372036854775807",
                                           "9223372036854775808",
                                           "-9223372036854775809",
                                           "99999999999999999",
                                           "18446744073709551616",
                                           "0.12345678901234567890",
                                           "0.0000000000000000000000000000001",
                                           "99999999999999999999999999999999999999",
                                           "true",
                                           "False",
                                           "t",
                                           "NA",
                                           "",
                                           "x",
                                           "20240301",
                                           "2024-03-01",
                                           "9999-12-31",
                                           "0000-00-00",
                                           "2024-02-30",
                                           "+10000-01-01",
                                           "01/02/2024",
                                           "05/05/2024",
                                           "31/12/2024",
                                           "12/31/2024",
                                           "1/2/24",
                                           "1.3.2024",
                                           "2024-03-01 00:00:00",
                                           "2024-03-01T01:02:03.5",
                                           "2024-03-01 01:02:03.000000001",
                                           "2024-03-01 01:02:03Z",
                                           "1 Mar 2024 1:02 PM +01",
                                           "01:02:03",
                                           "01:02:03.25",
                                           "3:45",
                                           "25:00:00"};

void expect_guess_holds(const Texts& sample, const std::string& late, const Spelling& given) {
  Texts all = sample;
  all.emplace_back(late);
  const Guess first = guess_of(sample, given);
  const Guess whole = guess_of(all, given);
  TypeGuesser merged(given);
  TypeGuesser other(given);
  merged.observe(text_column({late}));
  other.observe(text_column(sample));
  merged.merge(other);
  const Guess reordered = merged.guess();
  ASSERT_TRUE(reordered.type == whole.type && reordered.spelling == whole.spelling &&
              reordered.note == whole.note && reordered.undecided == whole.undecided)
      << testing::PrintToString(all);
  const bool same = first.type == whole.type && first.spelling == whole.spelling;
  if (first.type.kind == Kind::string) {
    ASSERT_TRUE(same || first.undecided) << testing::PrintToString(all);
    return;
  }
  const std::optional<Column> quick =
      convert_as_guessed(text_column(all, first.spelling), first.type);
  ASSERT_EQ(quick.has_value(), same) << testing::PrintToString(all) << given.date_format;
  if (!same) return;
  std::vector<Fault> faults;
  ASSERT_EQ(texts_of(*quick),
            texts_of(convert(text_column(all, first.spelling), first.type, faults)));
}

TEST(Guess, ConversionFailsExactlyWhenTheGuessWouldChange) {
  for (const Spelling& given :
       {Spelling{}, Spelling{.date_format = "%Y%m%d"}, Spelling{"Asia/Tokyo", "%m/%d/%Y", ','}}) {
    for (const std::string& first : kAwkward) {
      for (const std::string& late : kAwkward) expect_guess_holds({first}, late, given);
    }
  }
  for_all(2000, [] {
    const auto any = [] { return *rc::gen::elementOf(kAwkward); };
    expect_guess_holds({any(), std::nullopt, any()}, any(), {});
  });
}

}  // namespace
}  // namespace dray
