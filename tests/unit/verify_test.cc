#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "dray/digest.h"
#include "dray/registry.h"
#include "dray/verdict.h"

namespace dray {
namespace {

constexpr Option kSeparator{.name = "separator"};
constexpr Option kOnlyForWriting{.name = "only_for_writing"};

// Reads local text under another name, and says nothing of verify.
Connector plain_connector() {
  const auto open_source = [](const Endpoint& source, const SourceContext& context) {
    EXPECT_FALSE(source.options.has(kOnlyForWriting));
    const Endpoint file{source.url.substr(std::string_view("plain://").size()),
                        Options(Options::Values{{"delimiter", source.options.text(kSeparator)}})};
    return registry().connector_for(file.url).open_source(file, context);
  };
  return {.name = "plain",
          .schemes = {"plain"},
          .read_options = {&kSeparator},
          .write_options = {&kSeparator, &kOnlyForWriting},
          .open_source = open_source,
          .open_sink = [](const Endpoint&, const SinkContext&) -> std::unique_ptr<Sink> {
            throw Error(Code::internal, "", "verify opened a sink");
          }};
}

TEST(Verify, NeedsNoCodeOfAConnectorThatReads) {
  const auto folder = std::filesystem::temp_directory_path() / ("dray-verify-" + random_id());
  std::filesystem::create_directory(folder);
  std::ofstream(folder / "in.csv") << "id,n\n1,10\n2,20\n";
  std::ofstream(folder / "out.csv") << "n:id\n21:2\n10:1\n";
  registry().connectors.push_back(plain_connector());
  const Job job{.from = {folder / "in.csv"},
                .to = {{"plain://" + (folder / "out.csv").string(),
                        Options(Options::Values{{"separator", ":"}, {"only_for_writing", "1"}})}}};
  Progress progress;
  const Verdict verdict = verify(job, Options(Options::Values{{"key", "id"}}), progress);
  registry().connectors.pop_back();
  std::filesystem::remove_all(folder);

  ASSERT_EQ(verdict.targets.size(), 1) << (verdict.error ? verdict.error->what() : "");
  EXPECT_FALSE(verdict.equal);
  ASSERT_EQ(verdict.targets[0].examples.size(), 1);
  const Difference& change = verdict.targets[0].examples[0];
  EXPECT_EQ(change.changed_columns, std::vector<std::size_t>{1});
  EXPECT_EQ(change.target.values[1], "21");
}

}  // namespace
}  // namespace dray
