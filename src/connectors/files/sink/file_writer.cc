#include "connectors/files/sink/file_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <utility>

#include "connectors/files/part_names.h"
#include "connectors/files/sink/part_size.h"
#include "connectors/files/sink/routes.h"
#include "dray/error.h"

namespace dray::files {
namespace {

// With what its parts cost, which outweighs the values of a few rows.
std::size_t footprint(const Batch& batch) {
  constexpr std::size_t kAllocations = 512;
  return batch.bytes() + batch.columns.size() * (sizeof(Column) + kAllocations);
}

Batch slice(const Batch& batch, std::size_t first, std::size_t count) {
  if (count == batch.rows()) return batch;
  RowList rows(count);
  std::iota(rows.begin(), rows.end(), first);
  return take(batch, rows);
}

// A group is the rows of one partition or routed file, or else all rows. The first groups, as many
// as may be open, are written as their rows come. The engine sorts the rest, which are then written
// one after another. So a few groups cost no sort, and any number cost no more memory or files.
class FileWriter final : public Writer {
 public:
  FileWriter(const Encoding& encoding, WriterTask task)
      : encoding_(encoding),
        task_(std::move(task)),
        missing_(task_.files.begin(), task_.files.end()),
        files_(encoding, task_.create, task_.may_continue),
        splitters_(encoding.settings().threads, encoding.settings().threads + 1) {
    if (missing_.contains("")) file_of(group_named(""));
  }

  Batch write_early(Batch batch) override {
    if (is_crowded_ && groups_.empty()) return batch;
    const Routes routes(keys_of(batch));
    const std::vector<std::string> names = names_of(batch, routes);
    const auto is_new = [&](const std::string& name) { return !groups_.contains(name); };
    const auto news = static_cast<std::size_t>(std::ranges::count_if(names, is_new));
    // For good: a group's later rows must not overtake those that went to be sorted.
    if (groups_.size() + news > files_.most_open()) is_crowded_ = true;
    if (is_crowded_ && news == names.size()) return batch;

    std::vector<Share> shares;
    std::vector<bool> is_left(names.size());
    std::vector<RowList> rows = names.size() > 1 ? routes.rows() : std::vector<RowList>(1);
    for (std::size_t i = 0; i < names.size(); ++i) {
      is_left[i] = is_crowded_ && is_new(names[i]);
      if (!is_left[i]) shares.push_back({&group_named(names[i]), std::move(rows[i])});
    }
    RowList left;
    for (std::uint32_t row = 0; is_crowded_ && news > 0 && row < batch.rows(); ++row) {
      if (is_left[routes.route_of_row[row]]) left.push_back(row);
    }
    Batch rest = left.empty() ? Batch() : take(batch, left);
    rows_ += batch.rows() - left.size();
    share_out(without_keys(std::move(batch)), std::move(shares));
    return rest;
  }

  void write(Batch batch) override {
    rows_ += batch.rows();
    if (encoding_.key_columns() == 0) return add(group_named(""), without_keys(std::move(batch)));
    const Routes routes(keys_of(batch));
    const std::vector<std::string> names = names_of(batch, routes);
    batch = without_keys(std::move(batch));
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!groups_.contains(names[i])) end_groups();
      const std::size_t first = routes.first_rows[i];
      const std::size_t end = i + 1 < names.size() ? routes.first_rows[i + 1] : batch.rows();
      add(group_named(names[i]), slice(batch, first, end - first));
    }
  }

  Receipt finish() override {
    end_groups();
    while (!missing_.empty()) {
      file_of(group_named(std::string(*missing_.begin())));
      end_groups();
    }
    return {.rows_written = rows_, .staged = Staged{task_.folder, files_.finish()}.pack()};
  }

 private:
  struct Group {
    std::string name;  // A routed file's, or a partition's folder.
    PartSize size;
    std::uint64_t parts = 0;
    std::optional<FileSet::Handle> file;
    std::vector<Batch> gathered;
    std::size_t gathered_bytes = 0;
  };

  // The rows of a batch that belong to one group.
  struct Share {
    Group* group;
    RowList rows;  // None for all.
  };

  std::span<const Column> keys_of(const Batch& batch) const {
    return std::span(batch.columns).last(encoding_.key_columns());
  }

  Batch without_keys(Batch batch) const {
    batch.columns.resize(encoding_.schema().size());
    batch.origin.reset();
    return batch;
  }

  std::vector<std::string> names_of(const Batch& batch, const Routes& routes) const {
    std::vector<std::string> names;
    names.reserve(routes.first_rows.size());
    for (const std::uint32_t row : routes.first_rows) {
      names.push_back(encoding_.is_routed() ? std::string(batch.columns.back().text(row))
                                            : encoding_.partitioning().folder_of(batch, row));
    }
    return names;
  }

  Group& group_named(const std::string& name) {
    if (const auto known = groups_.find(name); known != groups_.end()) return known->second;
    if (encoding_.is_routed() && ++routes_ > kMaxRoutedFiles) {
      throw Error(Code::limit, "option route",
                  fmt::format("it gives more than {} file names", kMaxRoutedFiles),
                  "route by something coarser");
    }
    missing_.erase(name);
    return groups_.emplace(name, Group{name, PartSize(encoding_.file_size())}).first->second;
  }

  FileSet::Handle file_of(Group& group) {
    if (group.file) return *group.file;
    std::string name = group.name + task_.file_name;
    if (encoding_.has_parts()) name += part_name(group.parts++, task_.part_suffix);
    return group.file.emplace(files_.begin(name));
  }

  // Takes the batch apart on another thread.
  void share_out(Batch batch, std::vector<Share> shares) {
    if (files_.piece_bytes() == 0 && encoding_.file_size() == 0) {
      std::vector<FileSet::Share> by_file;
      by_file.reserve(shares.size());
      for (auto& [group, rows] : shares) by_file.push_back({file_of(*group), std::move(rows)});
      return files_.add(std::move(batch), std::move(by_file));
    }
    splitters_.submit([this, batch = std::move(batch), shares = std::move(shares)] {
      std::vector<std::pair<Group*, Batch>> parts;
      parts.reserve(shares.size());
      for (const auto& [group, rows] : shares) {
        parts.emplace_back(group, rows.empty() ? batch : take(batch, rows));
      }
      return Workers::Step([this, parts = std::move(parts)]() mutable {
        for (auto& [group, rows] : parts) add(*group, std::move(rows));
      });
    });
  }

  void add(Group& group, Batch batch) {
    if (encoding_.file_size() == 0) return gather(group, std::move(batch));
    const double row_bytes = static_cast<double>(batch.bytes()) / static_cast<double>(batch.rows());
    for (std::size_t done = 0; done < batch.rows();) {
      const double fitting = std::max(group.size.room() / row_bytes, 0.0);
      const std::size_t least = group.size.is_empty() ? 1 : 0;
      const auto rows = std::clamp(static_cast<std::size_t>(fitting), least, batch.rows() - done);
      if (rows == 0) {
        make_room(group);
        continue;
      }
      gather(group, slice(batch, done, rows));
      group.size.add(static_cast<double>(rows) * row_bytes);
      done += rows;
    }
  }

  void make_room(Group& group) {
    if (!group.size.is_measured()) {
      encode_gathered(group);
      group.size.measure(files_.measure(file_of(group)));
      if (!group.size.is_full()) return;
    }
    end_file(group);
    group.size.start_next();
  }

  void gather(Group& group, Batch batch) {
    const std::size_t bytes = footprint(batch);
    group.gathered.push_back(std::move(batch));
    group.gathered_bytes += bytes;
    gathered_bytes_ += bytes;
    if (group.gathered_bytes >= files_.piece_bytes()) encode_gathered(group);
    while (gathered_bytes_ > files_.gathering_bytes()) {
      const auto held = [](const auto& entry) { return entry.second.gathered_bytes; };
      encode_gathered(std::ranges::max_element(groups_, {}, held)->second);
    }
  }

  void encode_gathered(Group& group) {
    if (group.gathered.empty()) return;
    gathered_bytes_ -= std::exchange(group.gathered_bytes, 0);
    files_.add(file_of(group), std::exchange(group.gathered, {}));
  }

  void end_file(Group& group) {
    encode_gathered(group);
    if (group.file) files_.end(*group.file);
    group.file.reset();
  }

  void end_groups() {
    splitters_.drain();
    // All are encoded first, since an end takes a place among the encoders' work.
    for (auto& [name, group] : groups_) encode_gathered(group);
    for (auto& [name, group] : groups_) end_file(group);
    groups_.clear();
  }

  const Encoding& encoding_;
  WriterTask task_;
  std::set<std::string> missing_;  // Of the task's files.
  std::map<std::string, Group> groups_;
  bool is_crowded_ = false;
  std::size_t routes_ = 0;
  std::size_t gathered_bytes_ = 0;
  std::uint64_t rows_ = 0;
  FileSet files_;
  Workers splitters_;
};

}  // namespace

std::unique_ptr<Writer> open_file_writer(const Encoding& encoding, WriterTask task) {
  return std::make_unique<FileWriter>(encoding, std::move(task));
}

}  // namespace dray::files
