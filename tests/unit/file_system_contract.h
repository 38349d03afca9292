#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "dray/file_system.h"

namespace dray {

// An implementation runs the contract with
//   INSTANTIATE_TEST_SUITE_P(Name, FileSystemContract, testing::Values(FileSystemUnderTest{...}));
struct FileSystemUnderTest {
  std::function<FileSystem&()> system;
  std::function<std::string()> scratch;  // A folder in which the tests may make their own.
  bool exchanges_folders = false;
};

class FileSystemContract : public testing::TestWithParam<FileSystemUnderTest> {
 protected:
  void SetUp() override;
  void TearDown() override;

  static FileSystem& system() { return GetParam().system(); }
  std::string at(const std::string& name) const { return root_ + "/" + name; }
  void put(const std::string& name, const std::string& bytes) const;
  std::string get(const std::string& name) const;

 private:
  std::string root_;
};

}  // namespace dray
