#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <random>
#include <thread>
#include <vector>

#include "connectors/files/paths.h"
#include "dray/digest.h"
#include "dray/error.h"
#include "file_system_contract.h"

namespace dray {

void FileSystemContract::SetUp() {
  root_ = system().canonical(GetParam().scratch()) + "/dray-" + random_id();
  ASSERT_TRUE(system().make_folder(root_, {}));
}

void FileSystemContract::TearDown() { system().remove(root_); }

void FileSystemContract::put(const std::string& name, const std::string& bytes) const {
  const auto file = system().create(at(name), {});
  file->write(bytes);
  file->close();
}

std::string FileSystemContract::get(const std::string& name) const {
  const auto file = system().open(at(name));
  std::string bytes(file->size(), '\0');
  file->read_at(0, bytes.data(), bytes.size());
  return bytes;
}

namespace {

TEST_P(FileSystemContract, ReadsAnyRangeAndNothingPastTheEnd) {
  put("a", "0123456789");
  const auto file = system().open(at("a"));
  std::string bytes(3, '\0');
  file->read_at(7, bytes.data(), 3);
  EXPECT_EQ(bytes, "789");
  EXPECT_THROW(file->read_at(8, bytes.data(), 3), Error);
  EXPECT_THROW(system().open(at("missing")), Error);
}

TEST_P(FileSystemContract, WritesALargeFileInPiecesOfAnySize) {
  std::string expected;
  for (int i = 0; expected.size() < 12'000'000; ++i)
    expected += std::to_string(i) + std::string(99, ' ');
  for (const std::size_t piece : {4093, 1 << 20, 11'000'000}) {
    const std::string name = std::to_string(piece);
    const auto file = system().create(at(name), {.buffer_bytes = 4 << 20});
    for (std::size_t done = 0; done < expected.size(); done += piece) {
      file->write(std::string_view(expected).substr(done, piece));
    }
    file->close();
    EXPECT_TRUE(get(name) == expected) << piece;
  }
}

TEST_P(FileSystemContract, CreatesNeitherOverAFileNorInAMissingFolder) {
  put("a", "old");
  EXPECT_THROW(put("a", "new"), Error);
  EXPECT_EQ(get("a"), "old");
  EXPECT_THROW(put("missing/a", ""), Error);
  EXPECT_THROW(system().make_folder(at("missing/a"), {}), Error);
  EXPECT_FALSE(system().make_folder(at("a"), {}));
}

TEST_P(FileSystemContract, AppendsToASuspendedFile) {
  auto file = system().create(at("a"), {});
  file->write("one ");
  file->suspend();
  file = system().append(at("a"));
  file->write("two");
  file->close();
  EXPECT_EQ(get("a"), "one two");
}

TEST_P(FileSystemContract, ListsInOrderWithKindsAndSizes) {
  put("b", "12");
  put(".hidden", "");
  system().make_folder(at("Z"), {});
  const std::vector<FileInfo> entries = system().list(at(""));
  ASSERT_EQ(entries.size(), 3);
  EXPECT_EQ(entries[0].name + entries[1].name + entries[2].name, ".hiddenZb");
  EXPECT_EQ(entries[1].kind, FileInfo::Kind::folder);
  EXPECT_EQ(entries[2].size, 2);
  EXPECT_EQ(entries[2].id, system().info(at("b"))->id);
  EXPECT_FALSE(system().info(at("missing")));
  EXPECT_FALSE(system().info(at("b/below a file")));
}

TEST_P(FileSystemContract, NamesAPathInOneWay) {
  system().make_folder(at("d"), {});
  EXPECT_EQ(system().canonical(at("d/.././d//")), at("d"));
  EXPECT_EQ(system().canonical(at("d/missing/x/")), at("d/missing/x"));
}

TEST_P(FileSystemContract, ARenamedFileKeepsItsIdAndTime) {
  put("a", "new");
  put("b", "old");
  const FileInfo before = *system().info(at("a"));
  EXPECT_NE(before.id, system().info(at("b"))->id);
  system().rename(at("a"), at("b"));
  system().sync_folder(at(""));
  EXPECT_EQ(get("b"), "new");
  EXPECT_EQ(system().info(at("b"))->id, before.id);
  EXPECT_EQ(system().info(at("b"))->modified, before.modified);
  EXPECT_FALSE(system().info(at("a")));
}

TEST_P(FileSystemContract, RenameNewReplacesNotEvenAnEmptyFolder) {
  put("a", "new");
  put("b", "old");
  system().make_folder(at("d"), {});
  system().make_folder(at("e"), {});
  EXPECT_FALSE(system().rename_new(at("a"), at("b")));
  EXPECT_FALSE(system().rename_new(at("d"), at("e")));
  EXPECT_TRUE(system().rename_new(at("a"), at("d/a")));
  EXPECT_TRUE(system().rename_new(at("d"), at("f")));
  EXPECT_EQ(get("b") + get("f/a"), "oldnew");
}

TEST_P(FileSystemContract, ExchangesFoldersOrChangesNothing) {
  for (const std::string name : {"d", "e"}) {
    system().make_folder(at(name), {});
    put(name + "/x", name);
  }
  EXPECT_TRUE(system().can_stage_beside(at("d")));
  EXPECT_EQ(system().exchange(at("d"), at("e")), GetParam().exchanges_folders);
  EXPECT_EQ(get("d/x") + get("e/x"), GetParam().exchanges_folders ? "ed" : "de");
}

TEST_P(FileSystemContract, RemovesTreesAndOnlyEmptyFoldersWhenAsked) {
  system().make_folder(at("d"), {});
  system().make_folder(at("d/e"), {});
  system().make_folder(at("d/empty"), {});
  put("d/e/x", "");
  system().remove_folder_if_empty(at("d/e"));
  system().remove_folder_if_empty(at("d/empty"));
  EXPECT_EQ(system().list(at("d")).size(), 1);
  system().remove(at("d"));
  system().remove(at("d"));
  EXPECT_TRUE(system().list(at("")).empty());
}

TEST_P(FileSystemContract, ALockHasOneHolderAndKeepsWhatWasAppended) {
  EXPECT_FALSE(system().is_locked(at("lock")));
  auto held = system().try_lock(at("lock"));
  ASSERT_TRUE(held);
  held->append("one ");
  held->sync();
  EXPECT_TRUE(system().is_locked(at("lock")));
  EXPECT_FALSE(system().try_lock(at("lock")));
  EXPECT_EQ(get("lock"), "one ");
  held.reset();
  EXPECT_FALSE(system().is_locked(at("lock")));
  held = system().try_lock(at("lock"));
  held->append("two");
  EXPECT_EQ(held->read(), "one two");
}

TEST_P(FileSystemContract, RemovingALockFreesItsPath) {
  const auto first = system().try_lock(at("lock"));
  first->append("old");
  system().remove(at("lock"));
  const auto second = system().try_lock(at("lock"));
  ASSERT_TRUE(second);
  EXPECT_EQ(second->read(), "");
  EXPECT_FALSE(system().try_lock(at("missing/lock")));
}

TEST_P(FileSystemContract, AppendsAtAnyOffset) {
  std::string expected;
  put("a", "");
  for (const std::size_t size : {0, 1, 510, 1, 0, 700, (1 << 20) - 1212, 0, 3, 1'200'000}) {
    const std::string piece =
        random_id().substr(0, size) + std::string(size - std::min<std::size_t>(size, 16), 'x');
    const auto file = system().append(at("a"));
    file->write(piece);
    file->close();
    expected += piece;
    EXPECT_TRUE(get("a") == expected) << expected.size();
  }
}

TEST_P(FileSystemContract, ReadsRangesFromSeveralThreads) {
  std::string expected;
  while (expected.size() < 1'000'000) expected += random_id();
  put("a", expected);
  const auto file = system().open(at("a"));
  std::vector<std::jthread> threads;
  for (unsigned seed = 1; seed <= 4; ++seed) {
    threads.emplace_back([&, random = std::minstd_rand(seed)]() mutable {
      std::size_t offset = 0;
      for (int i = 0; i < 100; ++i) {
        if (random() % 3 == 0) offset = random() % expected.size();
        std::string bytes(std::min(random() % (2 << random() % 17), expected.size() - offset),
                          '\0');
        file->read_at(offset, bytes.data(), bytes.size());
        EXPECT_TRUE(bytes == expected.substr(offset, bytes.size())) << offset;
        offset += bytes.size();
      }
    });
  }
}

TEST_P(FileSystemContract, KnowsAListedFileFromAChangedOne) {
  std::vector<std::string> paths;
  for (int i = 0; i < 30; ++i) {
    paths.push_back(at("é" + std::to_string(i)));
    if (i != 7) put("é" + std::to_string(i), i == 3 ? "abc" : "");
  }
  const std::vector<std::optional<FileInfo>> found = system().infos(paths);
  ASSERT_EQ(found.size(), paths.size());
  for (std::size_t i = 0; i < paths.size(); ++i) {
    EXPECT_TRUE(i == 7 ? !found[i] : found[i]->is_same_version(*system().info(paths[i]))) << i;
  }
  EXPECT_EQ(system().open_listed(paths[3], *found[3])->size(), 3);
  system().rename(paths[4], paths[3]);
  EXPECT_FALSE(system().open_listed(paths[3], *found[3]));
  EXPECT_FALSE(system().open_listed(paths[4], *found[4]));
}

// tests/test_hdfs.py runs these on its cluster, which it names in DRAY_HDFS_URL.
std::vector<FileSystemUnderTest> clusters() {
  const char* url = std::getenv("DRAY_HDFS_URL");
  if (url == nullptr) return {};
  const auto system = [url]() -> FileSystem& {
    static FileSystem* located =
        files::locate({url, Options(Options::Values{{"block_size", "1MiB"}})}, {}).system;
    return *located;
  };
  return {{.system = system, .scratch = [url] { return url; }}};
}

INSTANTIATE_TEST_SUITE_P(Hdfs, FileSystemContract, testing::ValuesIn(clusters()));
INSTANTIATE_TEST_SUITE_P(Local, FileSystemContract,
                         testing::Values(FileSystemUnderTest{.system = local_file_system,
                                                             .scratch = testing::TempDir,
                                                             .exchanges_folders = true}));

TEST(LocalFileSystem, RemovesALinkAndNotWhatItLeadsTo) {
  FileSystem& system = local_file_system();
  const std::string root = testing::TempDir() + "dray-" + random_id();
  for (const char* folder : {"", "/kept", "/gone"}) system.make_folder(root + folder, {});
  system.create(root + "/kept/private", {.permission = 0600})->close();
  ASSERT_EQ(symlink("../kept", (root + "/gone/link").c_str()), 0);
  system.remove(root + "/gone");
  struct stat status{};
  ASSERT_EQ(stat((root + "/kept/private").c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777, 0600);
  system.remove(root);
}

}  // namespace
}  // namespace dray
