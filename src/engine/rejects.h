#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dray/batch.h"
#include "dray/error.h"
#include "dray/file_system.h"
#include "dray/options.h"

namespace dray {

// A rejected row as the user is told of it. Plain data.
struct RejectedRow {
  Reject reject;
  Location location;
  std::optional<std::size_t> target;  // Unset where it reached none.

  // "orders.csv:1842, column price: '12,50' is not ...".
  Error error(const std::string& more, const std::string& last_hint) const;
};

// How many rejected rows a job tolerates.
class RejectLimit {
 public:
  explicit RejectLimit(const Options& job_options);  // Throws Code::usage.

  // `rows` is unset while the input is still being read.
  bool allows(std::uint64_t rejected, std::optional<std::uint64_t> rows) const;
  const std::string& text() const { return text_; }

 private:
  std::uint64_t count_ = 0;
  double percent_ = 0;
  std::string text_;
};

// The JSON Lines file of rejected rows, which only its owner can read.
class RejectsFile {
 public:
  // Replaces the file, but for the lines of the `kept` targets.
  RejectsFile(std::string path, const std::vector<std::string>& kept);

  // `target` is empty where the job has only one.
  void add(const RejectedRow& row, const std::string& target);
  void close();  // Makes it durable.
  const std::string& path() const { return path_; }

 private:
  std::string path_;
  std::string folder_;
  std::uint64_t rows_ = 0;
  std::unique_ptr<OutputFile> file_;
};

}  // namespace dray
