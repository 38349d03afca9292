#include "engine/rejects.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <nlohmann/json.hpp>

#include "dray/job_options.h"
#include "dray/values.h"

namespace dray {
namespace {

constexpr std::uint64_t kDefaultCount = 10;
constexpr double kDefaultPercent = 1;

template <class Number>
bool parse_whole(std::string_view text, Number& number) {
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && rest == text.end();
}

}  // namespace

Error RejectedRow::error(const std::string& more, const std::string& last_hint) const {
  std::string where = fmt::format("{}:{}", location.source, location.line);
  if (!reject.column.empty()) where += ", column " + reject.column;
  const std::string hint = reject.hint.empty() ? last_hint : reject.hint + "; or " + last_hint;
  return {Code::bad_value, where, reject.reason + more, hint};
}

RejectLimit::RejectLimit(const Options& job_options) : text_(job_options.text(kMaxRejects)) {
  if (!job_options.has(kMaxRejects)) {
    if (!job_options.has(kRejects)) return;
    count_ = kDefaultCount;
    percent_ = kDefaultPercent;
    text_ = fmt::format("{} or {}%", count_, percent_);
    return;
  }
  const bool valid =
      text_.ends_with('%')
          ? parse_whole(std::string_view(text_).substr(0, text_.size() - 1), percent_)
          : parse_whole(text_, count_);
  const bool in_range = percent_ >= 0 && percent_ <= 100;
  if (!valid || !in_range) {
    throw Error(Code::usage, "option max_rejects",
                dray::quoted(text_) + " is not a count or a percentage", "write it like 100 or 5%");
  }
  if (!job_options.has(kRejects) && allows(1, std::nullopt)) {
    throw Error(Code::usage, "option max_rejects", "the rejected rows would be lost",
                "add --rejects FILE");
  }
}

bool RejectLimit::allows(std::uint64_t rejected, std::optional<std::uint64_t> rows) const {
  if (rejected <= count_) return true;
  if (!rows) return percent_ > 0;
  return static_cast<double>(rejected) * 100 <= percent_ * static_cast<double>(*rows);
}

RejectsFile::RejectsFile(std::string path, const std::vector<std::string>& kept)
    : path_(std::move(path)) {
  if (path_.find("://") != std::string::npos) {
    throw Error(Code::usage, "option rejects", "it must be a path on this machine, not a URL");
  }
  FileSystem& files = local_file_system();
  const std::optional<FileInfo> existing = files.info(path_);
  if (existing && existing->kind == FileInfo::Kind::folder) {
    throw Error(Code::usage, "option rejects", path_ + " is a folder", "name a file");
  }
  if (existing && existing->kind == FileInfo::Kind::stream) {
    file_ = files.write_stream(path_);
    return;
  }
  // A new file, since someone may hold the old one open.
  const std::string real_path = files.canonical(path_);
  std::ifstream old(real_path);
  files.remove(real_path);
  file_ = files.create(real_path, {.permission = 0600});
  folder_ = real_path.substr(0, real_path.rfind('/') + 1);
  for (std::string line; !kept.empty() && std::getline(old, line);) {
    const auto row = nlohmann::json::parse(line, nullptr, false);
    if (!row.is_object() || std::ranges::count(kept, row.value("target", "")) == 0) continue;
    file_->write(line + '\n');
    ++rows_;
  }
}

void RejectsFile::add(const RejectedRow& row, const std::string& target) {
  using Json = nlohmann::ordered_json;
  const auto& [reject, location, index] = row;
  Json line = {{"source", location.source},
               {"line", location.line},
               {"column", reject.column.empty() ? Json() : Json(reject.column)},
               {"reason", reject.reason}};
  if (!location.record || is_utf8(*location.record)) {
    line["record"] = location.record ? Json(*location.record) : Json();
  } else {
    line["record_base64"] = to_base64(*location.record);
  }
  if (!target.empty()) line["target"] = target;
  file_->write(line.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n');
  ++rows_;
}

void RejectsFile::close() {
  if (!file_) return;
  std::exchange(file_, nullptr)->close();
  if (rows_ > 0 && !folder_.empty()) local_file_system().sync_folder(folder_);
}

}  // namespace dray
