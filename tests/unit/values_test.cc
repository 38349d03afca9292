#include "dray/values.h"

#include <gtest/gtest.h>

#include "dray/calendar.h"
#include "dray/error.h"
#include "values_support.h"

namespace dray {
namespace {

// The converted value as text, or "!" and why it was refused.
std::string outcome(const Column& one, const Type& type) {
  std::vector<Fault> faults;
  const Column converted = convert(one, type, faults);
  EXPECT_EQ(converted.type, type);
  EXPECT_EQ(converted.is_null(0), !faults.empty());
  return faults.empty() ? text_of(converted, 0) : "!" + faults[0].reason + "; " + faults[0].hint;
}

// `expected` is the value, or "!" and a part of the refusal.
void expect_outcome(const std::string& got, const std::string& expected) {
  if (expected.starts_with('!')) {
    EXPECT_TRUE(got.starts_with('!') && got.find(expected.substr(1)) != std::string::npos) << got;
  } else {
    EXPECT_EQ(got, expected);
  }
}

using Cases = std::vector<std::pair<std::string, std::string>>;

void expect_reads(const Type& type, const Cases& cases, const Spelling& spelling = {}) {
  for (const auto& [text, expected] : cases) {
    SCOPED_TRACE(text + " as " + name_of(type));
    expect_outcome(outcome(text_column({text}, spelling), type), expected);
  }
}

void expect_reads(const std::string& type, const Cases& cases, const Spelling& spelling = {}) {
  expect_reads(type_named(type), cases, spelling);
}

Column column_of(const Texts& texts, const Type& type) {
  std::vector<Fault> faults;
  Column column = convert(text_column(texts), type, faults);
  EXPECT_TRUE(faults.empty());
  return column;
}

TEST(Values, Integers) {
  expect_reads("int", {{"1.0", "1"},
                       {"1e3", "1000"},
                       {"+7", "7"},
                       {"007", "7"},
                       {" 5\t", "5"},
                       {"-0", "0"},
                       {"TRUE", "1"},
                       {"false", "0"},
                       {"1500e-2", "15"},
                       {"-2147483648", "-2147483648"},
                       {"2147483648", "!out of range"},
                       {"1.5", "!rounded"},
                       {"1e99999999999999999999", "!out of range"},
                       {"", "!is not an INT"},
                       {" ", "!"},
                       {"-", "!"},
                       {"1e", "!"},
                       {"0x10", "!"},
                       {"1 2", "!"},
                       {"１", "!"},
                       {"NA", "!-r null=NA"},
                       {"\\N", "!-r null='\\N'"},
                       {"1,234,567", "!with replace(COLUMN, ',', '')"},
                       {"-1.250,50", "!with replace(replace(COLUMN, '.', ''), ',', '.')"},
                       {"1'250.50", "!with replace(COLUMN, '''', '')"},
                       {"1\u00A0250", "!with replace(COLUMN, chr(160), '')"}});
  expect_reads("bigint", {{"-9223372036854775808", "-9223372036854775808"},
                          {"9223372036854775808", "!out of range"}});
  expect_reads("bigint unsigned", {{"9223372036854775808", "9223372036854775808"},
                                   {"18446744073709551615", "18446744073709551615"},
                                   {"18446744073709551616", "!out of range"},
                                   {"-1", "!out of range"}});
  expect_reads("tinyint", {{"-3", "-3"}, {"128", "!out of range"}});
  expect_reads("boolean", {{"Yes", "true"}, {"f", "false"}, {"1", "true"}, {"2", "!"}});
}

TEST(Values, Decimals) {
  expect_reads("decimal(3,1)", {{"1.50", "1.5"},
                                {"-.5", "-0.5"},
                                {"99", "99.0"},
                                {"-0.0", "0.0"},
                                {"100", "!out of range"},
                                {"1.55", "!rounded"},
                                {"12,5", "!-r decimal_separator=,"},
                                {"NaN", "!"}});
  expect_reads("decimal(4,2)", {{"12,50", "12.50"}, {"1.234", "!"}}, {.decimal_separator = ','});
  expect_reads("decimal(20,2)", {{"90071992547409.93", "90071992547409.93"}});
  const std::string nines = std::string(35, '9') + '.' + std::string(30, '9');
  expect_reads("decimal(65,30)", {{nines, nines},
                                  {"9" + nines, "!out of range"},
                                  {"-1e-30", "-0." + std::string(29, '0') + '1'}});
  expect_reads("decimal(76,0)", {{'-' + std::string(76, '9'), '-' + std::string(76, '9')}});
}

TEST(Values, FloatsMustPrintBack) {
  expect_reads("double", {{"0.1", "0.1"},
                          {"100000", "100000"},
                          {"1E22", "1e+22"},
                          {"-0.0", "-0"},
                          {"0.30000000000000004", "0.30000000000000004"},
                          {"5e-324", "5e-324"},
                          {"9007199254740993", "!rounded"},
                          {"4e-324", "!rounded"},
                          {"1e309", "!out of range"},
                          {"1e-400", "!out of range"},
                          {"nan", "NaN"},
                          {"-inf", "-Infinity"}});
  expect_reads("float", {{"0.1", "0.1"}, {"16777216", "1.6777216e+07"}, {"16777217", "!rounded"}});
}

TEST(Values, DatesAsPeopleWriteThem) {
  for (const char* text : {"2024-03-01", "2024/3/1", "01.03.2024", "1 Mar 2024", "Mar 1, 2024",
                           "1-MAR-2024", "March 1 2024", "20240301", "2024年3月1日",
                           "2024-03-01 00:00:00", "Friday, March 1, 2024"}) {
    expect_reads("date", {{text, "2024-03-01"}});
  }
  expect_reads("date", {{"31/12/2024", "2024-12-31"},
                        {"12/31/2024", "2024-12-31"},
                        {"01/02/2024", "!-r date_format="},
                        {"1/2/24", "!two digits"},
                        {"2023-02-29", "!no such date"},
                        {"1900-02-29", "!no such date"},
                        {"2024-13-01", "!no such date"},
                        {"2024-03-01 00:00:01", "!time of day"},
                        {"2024031", "!"},
                        {"0000-00-00", "!zero"}});
  expect_reads(
      "date",
      {{"01/02/2024", "2024-01-02"}, {"13/02/2024", "!no such date"}, {"2024-03-01", "2024-03-01"}},
      {.date_format = "%m/%d/%Y"});
  expect_reads("date", {{"2024-03-01", "2024-01-03"}, {"2024-01-13", "!"}},
               {.date_format = "%Y-%d-%m"});
  expect_reads("timestamp", {{"01/02/68 13.05", "2068-02-01 13:05:00"}},
               {.date_format = "%d/%m/%y %H.%M"});
}

TEST(Values, Timestamps) {
  expect_reads("timestamp(3)", {{"2024-03-01T12:00", "2024-03-01 12:00:00"},
                                {"1969-12-31 23:59:59.5", "1969-12-31 23:59:59.5"},
                                {"2024-03-01 12:00:00.1230000000", "2024-03-01 12:00:00.123"},
                                {"Mar 1, 2024 12:05 AM", "2024-03-01 00:05:00"},
                                {"3/25/2024 1:05:09 PM", "2024-03-25 13:05:09"},
                                {"2024-03-01T12:00:00+08:00", "2024-03-01 04:00:00"},
                                {"10/Oct/2000:13:55:36 -0700", "2000-10-10 20:55:36"},
                                {"2024-03-01 12:00:00.1234", "!rounded"},
                                {"2024-03-01 24:00:00", "!"},
                                {"2024-03-01 23:59:60", "!"},
                                {"2024-03-01 13:00 PM", "!"},
                                {"2024-03-01 12:00:00 EST", "!"}});
  expect_reads("timestamp(9)", {{"2263-01-01", "!out of range"}});
  expect_reads("timestamptz", {{"2024-03-01 12:00:00Z", "2024-03-01 12:00:00+00:00"},
                               {"2024-03-01 12:00:00", "2024-03-01 12:00:00+00:00"}});
}

TEST(Values, NamedZones) {
  const Spelling shanghai{.time_zone = "Asia/Shanghai"};
  expect_reads("timestamptz",
               {{"1988-07-01 12:00:00", "1988-07-01 03:00:00+00:00"},
                {"1988-04-17 02:30:00", "!skipped"},
                {"1988-09-11 01:30:00", "!twice"},
                {"1988-09-11 01:30:00+09", "1988-09-10 16:30:00+00:00"}},
               shanghai);
  expect_reads("timestamp",
               {{"1988-04-17 02:30:00", "1988-04-17 02:30:00"},
                {"2024-03-01 00:00:00Z", "2024-03-01 08:00:00"}},
               shanghai);
  EXPECT_EQ(texts_of(column_of({"2024-03-01", "1900-01-01"}, type_named("timestamptz")), shanghai),
            (Texts{"2024-03-01 08:00:00+08:00", "1900-01-01 08:05:43+08:05:43"}));
  EXPECT_THROW(check_spelling({.time_zone = "Asia/Shanghi"}), Error);
  EXPECT_THROW(check_spelling({.date_format = "dd/MM/yyyy"}), Error);
  EXPECT_THROW(check_spelling({.date_format = "%d/%m/%Y %"}), Error);
}

TEST(Values, TimesAndDurations) {
  expect_reads("duration", {{"-00:00:00.25", "-00:00:00.25"},
                            {"100:00:00", "100:00:00"},
                            {"-838:59:59", "-838:59:59"},
                            {"1:60:00", "!"},
                            {"12", "!"}});
  expect_reads("time(0)", {{"2:30 pm", "14:30:00"},
                           {"24:00:00", "!out of range"},
                           {"-01:00:00", "!out of range"},
                           {"01:00:00.5", "!rounded"}});
}

TEST(Values, ZeroDates) {
  const Type date{.kind = Kind::date, .zero_dates = true};
  const Type stamp{.kind = Kind::timestamp, .scale = 6, .zero_dates = true};
  expect_reads(date, {{"0000-00-00", "0000-00-00"}, {"9999-12-00", "9999-12-00"}});
  expect_reads(stamp, {{"2019-00-05 01:02:03.5", "2019-00-05 01:02:03.5"}});
  const Column zero = column_of({"2019-00-05"}, date);
  EXPECT_EQ(outcome(zero, stamp), "2019-00-05 00:00:00");
  expect_outcome(outcome(zero, type_named("date")), "!zero");
  EXPECT_EQ(date_of(civil_of_date(zero.value<std::int32_t>(0), date)), zero.value<std::int32_t>(0));
  // A real date must not be taken for a zero date, however early it is.
  expect_outcome(outcome(column_of({"-5877641-06-23"}, type_named("date")), date), "!range");
}

TEST(Values, BetweenTypes) {
  const std::vector<std::array<std::string, 4>> cases = {
      {"300", "int", "tinyint", "!out of range"},
      {"-1", "tinyint", "bigint unsigned", "!out of range"},
      {"4000000000", "int unsigned", "decimal(12,2)", "4000000000.00"},
      {"-1.50", "decimal(30,2)", "decimal(3,1)", "-1.5"},
      {"1.50", "decimal(5,2)", "int", "!rounded"},
      {"7", "decimal(65,30)", "int", "7"},
      {"7", "int", "boolean", "!out of range"},
      {"true", "boolean", "tinyint", "1"},
      {"0.1", "float", "double", "0.10000000149011612"},
      {"0.1", "double", "float", "0.1"},
      {"0.123456789", "double", "float", "!rounded"},
      {"0.1", "double", "decimal(5,2)", "0.10"},
      {"1.152921504606847e18", "double", "bigint", "1152921504606846976"},
      {"NaN", "double", "bigint", "!"},
      {"9007199254740993", "bigint", "double", "!rounded"},
      {"1969-12-31", "date", "timestamptz(0)", "1969-12-31 00:00:00+00:00"},
      {"1969-12-31", "timestamp", "date", "1969-12-31"},
      {"1969-12-31 23:59:59.5", "timestamp", "date", "!time of day"},
      {"1969-12-31 23:59:59.5", "timestamp(9)", "timestamp(1)", "1969-12-31 23:59:59.5"},
      {"1969-12-31 23:59:59.5", "timestamp", "timestamp(0)", "!rounded"},
      {"25:00:00", "duration", "time", "!out of range"},
      {"a\xFF", "blob", "varchar", "!not UTF-8"},
      {"{\"n\":1e999}", "varchar", "json", "{\"n\":1e999}"},
      {"\"12\"", "json", "int", "12"},
      {"\"12\"", "json", "varchar", "\"12\""},
      {"2024-03-01", "date", "json", "\"2024-03-01\""},
      {"[1, null]", "int[]", "varchar[]", "[\"1\",null]"},
      {"[1, 300]", "int[]", "tinyint[]", "!does not fit"},
      {"[\"NaN\"]", "double[]", "json", "!NaN"},
      {"{\"b\":\"x\"}", "struct(a int, b text)", "struct(b text, a bigint)",
       "{\"b\":\"x\",\"a\":null}"},
      {"{\"a\":1,\"b\":2}", "struct(a int, b int)", "struct(a int)", "!"},
      {"{\"1\":[2]}", "map(int, int[])", "map(text, double[])", "{\"1\":[2]}"},
  };
  for (const auto& [text, from, to, expected] : cases) {
    SCOPED_TRACE(text + " from " + from + " to " + to);
    expect_outcome(outcome(column_of({text}, type_named(from)), type_named(to)), expected);
  }
}

TEST(Values, OnlyValidJsonIsJson) {
  for (const char* text :
       {"", "abc", "01", "1.", "[1,]", "{\"a\":}", "{\"a\":1}}", "[1] [2]", "nul", "\"a\" 1",
        "[tru]", "[\"\\x\"]", "[[]", "{\"a\" 1}", "[1 2]", "[1}"}) {
    expect_reads("json", {{text, "!is not JSON"}});
  }
  expect_reads("json", {{std::string(257, '[') + std::string(257, ']'), "!nested"}});
}

TEST(Values, FaultsComeInRowOrderAndLeaveNulls) {
  std::vector<Fault> faults;
  const Column column =
      convert(text_column({"1", "x", std::nullopt, "2", "1.5"}), type_named("int"), faults);
  EXPECT_EQ(texts_of(column), (Texts{"1", std::nullopt, std::nullopt, "2", std::nullopt}));
  ASSERT_EQ(faults.size(), 2U);
  EXPECT_EQ(faults[0].row, 1U);
  EXPECT_EQ(faults[1].row, 4U);
}

TEST(Values, CharacterSplitOverTwoValuesIsNotUtf8) {
  std::vector<Fault> faults;
  convert(column_of({"\xC3", "\xA9"}, type_named("blob")), type_named("varchar"), faults);
  EXPECT_EQ(faults.size(), 2U);
}

TEST(Values, ToJson) {
  EXPECT_EQ(
      texts_of(to_json(column_of({"a\"\\\n\x01 é", std::nullopt, "\xFF\xFE"}, type_named("blob")))),
      (Texts{R"("a\"\\\n\u0001 é")", "null", "\"//4=\""}));
}

TEST(Columns, NamesAndTypes) {
  const Schema schema = parse_columns(
      "id BIGINT unsigned, \"a \"\"b\", `金额` Numeric( 10 , 2 ),f:q, t timestamp(3) with time "
      "zone");
  EXPECT_EQ(names_of(schema), (std::vector<std::string>{"id", "a \"b", "金额", "f:q", "t"}));
  EXPECT_EQ(schema[0].type.kind, Kind::uint64);
  EXPECT_EQ(schema[1].type.kind, Kind::untyped);
  EXPECT_EQ(schema[2].type, Type::decimal(10, 2));
  EXPECT_EQ(name_of(schema[4].type), "TIMESTAMPTZ(3)");
  const std::string nested = "STRUCT(\"a b\" INT[][], m MAP(VARCHAR, DURATION(0)))";
  EXPECT_EQ(name_of(type_named(nested)), nested);
  for (const char* wrong : {"a,", "a,,b", "a, A", "unit price", "a decimal", "a decimal(77)",
                            "a decimal(2,3)", "a time(10)", "\"a", "a int int", "a int["}) {
    EXPECT_THROW(parse_columns(wrong), Error) << wrong;
  }
}

}  // namespace
}  // namespace dray
