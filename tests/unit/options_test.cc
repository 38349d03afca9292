#include "dray/options.h"

#include <gtest/gtest.h>

#include "dray/error.h"
#include "dray/registry.h"

namespace dray {
namespace {

constexpr Option kSize{.name = "size", .type = OptionType::size};
constexpr Option kTime{.name = "time", .type = OptionType::duration};

Options with(const Option& option, const std::string& value) {
  return Options(Options::Values{{std::string(option.name), value}});
}

TEST(Options, ReadUnits) {
  EXPECT_EQ(with(kSize, "512MiB").size(kSize), 512U << 20);
  EXPECT_EQ(with(kSize, "1.5 gb").size(kSize), 1'500'000'000);
  EXPECT_EQ(with(kSize, "4096").size(kSize), 4096);
  EXPECT_EQ(with(kTime, "500ms").duration(kTime).count(), 500);
  EXPECT_EQ(with(kTime, "2m").duration(kTime).count(), 120'000);
  for (const char* bad : {"", "MiB", "-1", "1 parsec", "nan", "inf", "1e30"}) {
    EXPECT_THROW(with(kSize, bad).size(kSize), Error) << bad;
  }
}

TEST(Messages, SuggestTheNearestName) {
  EXPECT_EQ(suggest("delimeter", {"header", "delimiter"}), "did you mean 'delimiter'?");
  EXPECT_EQ(suggest("haeder", {"header", "delimiter"}), "did you mean 'header'?");
  EXPECT_EQ(suggest("zzz", {"header", "delimiter"}), "choose from: header, delimiter");
}

TEST(Messages, ShowValuesHarmlessly) {
  EXPECT_EQ(dray::quoted("a\t\x1B[0m\xFF汉"), R"('a\t\x1B[0m\xFF汉')");
  EXPECT_LT(dray::quoted(std::string(100000, 'x')).size(), 100);
}

TEST(Messages, HidePasswordsHoweverTheyAreWritten) {
  EXPECT_EQ(redacted("mysql://etl:secret@db:3306/shop/t"), "mysql://etl:***@db:3306/shop/t");
  EXPECT_EQ(redacted("mysql://etl@db:3306/shop/t"), "mysql://etl@db:3306/shop/t");
  for (const char* url :
       {"mysql://etl:a@secret/#?@db/shop/t", "mysql://db/t?user=a&Password=secret",
        "mysql://db:1/t?password=a@secret&b=secret", "x://u:pwd=secret@db/t",
        "mysql://etl:secret/db/t", "mysql:/etl:secret@db/shop/t"}) {
    EXPECT_EQ(redacted(url).find("secret"), std::string::npos) << redacted(url);
  }
}

}  // namespace
}  // namespace dray
