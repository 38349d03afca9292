#include "engine/task.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <set>

#include "dray/digest.h"

namespace dray {
namespace {

namespace fs = std::filesystem;

std::string contents(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

// Each task runs in a `dray task` process, which knows only the bytes that it is given.
class Tasks : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directory(folder_);
    setenv("XDG_STATE_HOME", path("state").c_str(), 1);
    std::ofstream input(path("in.csv"));
    input << "id,note\n";
    for (int id = 1; id <= 400; ++id) {
      input << (id == 250 ? "250,too,many\n" : fmt::format("{},\"a\n{}\"\n", id, id));
      if (id != 250 && id % 2 == 0)
        expected_ += fmt::format("{{\"id\":{},\"note\":\"A\\n{}\"}}\n", id, id);
    }
  }

  void TearDown() override { fs::remove_all(folder_); }

  std::string path(const std::string& name) const { return folder_ / name; }

  Job job() const {
    return {.from = {path("in.csv")},
            .to = {{path("out"), Options({{"format", "jsonl"}})}},
            .options = Options({{"where", "id % 2 = 0"},
                                {"select", "id, upper(note) as note"},
                                {"split_size", "1000"},
                                {"rejects", path("bad.jsonl")}})};
  }

  std::string run_elsewhere(const std::string& task) const {
    std::ofstream(path("task"), std::ios::binary) << task;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, 0, path("task").c_str(), O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, 1, path("result").c_str(),
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_addchdir_np(&files, "/");
    std::string program = fs::read_symlink("/proc/self/exe").replace_filename("dray");
    std::string command = "task";
    const std::array<char*, 3> arguments = {program.data(), command.data(), nullptr};
    pid_t child = 0;
    EXPECT_EQ(posix_spawn(&child, program.c_str(), &files, nullptr, arguments.data(), environ), 0);
    posix_spawn_file_actions_destroy(&files);
    waitpid(child, nullptr, 0);
    return contents(path("result"));
  }

  // Last task first, and each `attempts` times; the first attempt is the one accepted.
  Summary run_tasks(const Job& job, int attempts) {
    const auto dispatch = [&](const std::vector<std::string>& tasks) {
      tasks_ = tasks;
      std::vector<std::string> results(tasks.size());
      for (std::size_t i = tasks.size(); i-- > 0;) {
        results[i] = run_elsewhere(tasks[i]);
        for (int extra = 1; extra < attempts; ++extra) run_elsewhere(tasks[i]);
      }
      return results;
    };
    Progress progress;
    return run_on(engine_of_tasks(dispatch), job, progress);
  }

  std::string parts_in_order(const std::string& folder = "out") const {
    std::string all;
    for (const fs::path& part : std::set<fs::path>(fs::directory_iterator(path(folder)), {})) {
      if (part.filename().string().starts_with("part-")) all += contents(part);
    }
    return all;
  }

  const std::string& expected() const { return expected_; }
  const std::vector<std::string>& tasks() const { return tasks_; }

 private:
  fs::path folder_ = fs::path(testing::TempDir()) / ("dray-" + random_id());
  std::string expected_;
  std::vector<std::string> tasks_;
};

TEST_F(Tasks, GiveEveryRowOnceThoughEachRunsTwice) {
  const Summary summary = run_tasks(job(), 2);
  ASSERT_EQ(summary.status, Summary::Status::done) << (summary.error ? summary.error->what() : "");
  EXPECT_GT(tasks().size(), 3);
  EXPECT_EQ(parts_in_order(), expected());
  EXPECT_EQ(summary.rows_read, 400);
  EXPECT_EQ(summary.rows.written, 199);
  EXPECT_EQ(summary.rows.filtered, 200);
  EXPECT_EQ(summary.rows.rejected, 1);
  EXPECT_NE(contents(path("bad.jsonl")).find(R"("line":500,)"), std::string::npos);

  // An attempt that wakes after the commit changes nothing, and leaves nothing behind.
  run_elsewhere(tasks()[0]);
  EXPECT_EQ(parts_in_order(), expected());
  for (const fs::directory_entry& entry : fs::directory_iterator(path(""))) {
    EXPECT_FALSE(entry.path().filename().string().starts_with(".")) << entry.path();
  }
}

TEST_F(Tasks, NumberTheirPartsOnWithinEachPartition) {
  Job partitioned = job();
  partitioned.options.set("select", "id, upper(note) as note, id > 200 as late");
  partitioned.to[0].options.set("partition_by", "late");
  partitioned.to[0].options.set("file_size", "300");
  const Summary summary = run_tasks(partitioned, 2);
  ASSERT_EQ(summary.status, Summary::Status::done) << (summary.error ? summary.error->what() : "");
  EXPECT_EQ(parts_in_order("out/late=false") + parts_in_order("out/late=true"), expected());
  EXPECT_TRUE(fs::exists(path("out/late=true/part-00000.jsonl")));
}

TEST_F(Tasks, FailTheJobOnARejectedRow) {
  Job strict = job();
  strict.options.set("max_rejects", "0");
  const Summary summary = run_tasks(strict, 1);
  EXPECT_EQ(summary.status, Summary::Status::failed);
  EXPECT_EQ(summary.error ? summary.error->where() : "", path("in.csv:500"));
  EXPECT_FALSE(fs::exists(path("out")));
}

TEST_F(Tasks, AreRefusedWhenDamaged) { EXPECT_THROW(run_task("\xA1\x61x"), Error); }

}  // namespace
}  // namespace dray
