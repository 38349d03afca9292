#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "cli/reporter.h"
#include "cli/secrets.h"
#include "cli/table.h"

namespace dray::cli {
namespace {

using Words = std::vector<std::string>;

std::string cell(const std::string& text) { return render_table({{.cells = {text}}}, 0, 12); }

Words blanked(Words words) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  blank_secrets(arguments);
  return words;
}

TEST(Table, AlignsByWidthOnScreen) {
  const std::vector<TableColumn> columns = {{.cells = {"name", "张三丰", "e\u0301", "😀"}},
                                            {.cells = {"n", "1", "22", "333"}, .numeric = true}};
  EXPECT_EQ(render_table(columns, 1),
            "name      n\n"
            "------  ---\n"
            "张三丰    1\n"
            "e\u0301        22\n"
            "😀      333\n");
}

TEST(Table, EscapesWhatATerminalWouldObey) {
  EXPECT_EQ(cell("a\tb\r\n"), "a\\tb\\r\\n\n");
  EXPECT_EQ(cell("\x1b[2J"), "\\x1B[2J\n");
  EXPECT_EQ(cell(std::string("a\0b", 3)), "a\\x00b\n");
  EXPECT_EQ(cell("\xc2\x9b"), "\\u{9B}\n");
  EXPECT_EQ(cell({'\xe2', '\x80', '\xae'}), "\\u{202E}\n");
  EXPECT_EQ(cell("\xff\xe5\xbc"), "\\xFF\\xE5\\xBC\n");
}

TEST(Table, CutsBetweenCharacters) {
  EXPECT_EQ(cell("一二三四五六"), "一二三四五六\n");
  EXPECT_EQ(cell("a一二三四五六"), "a一二三四五...\n");
}

TEST(Secrets, AreBlankedFromArguments) {
  EXPECT_EQ(blanked({"a.csv", "mysql://u:p@ss@h/d/t", "mysql://u@h:1/d/t"}),
            (Words{"a.csv", "mysql://u:****@h/d/t", "mysql://u@h:1/d/t"}));
  EXPECT_EQ(blanked({"--with=x=mysql://u:pw@h/d/t", "jdbc:mysql://h/d?password=pw"}),
            (Words{"--with=x=mysql://u:**@h/d/t", "jdbc:mysql://h/d?password=**"}));
  EXPECT_EQ(blanked({"--set", "A=pw", "--set=B=p=w", "-r", "null=NA"}),
            (Words{"--set", "A=**", "--set=B=***", "-r", "null=NA"}));
}

TEST(Secrets, AShortPasswordLeavesOtherWordsAlone) {
  const Error error(Code::usage, "a.csv:a", "'mysql://u:a@h/d' is not a size");
  EXPECT_STREQ(without_secrets(error, {"mysql://u:a@h/d"}).what(),
               "a.csv:a: 'mysql://u:***@h/d' is not a size");
}

TEST(Reporter, APartialOutcomeHasStatusFourWhateverItsCause) {
  const Reporter reporter({"--json"});
  const Summary summary{.status = Summary::Status::partial,
                        .error = Error(Code::io, "out.csv", "cannot rename", "run it again")};
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  EXPECT_EQ(reporter.job_ended(summary), 4);
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "error: out.csv: cannot rename\n hint: run it again\n");
  EXPECT_TRUE(testing::internal::GetCapturedStdout().starts_with(R"({"status":"partial")"));
}

}  // namespace
}  // namespace dray::cli
