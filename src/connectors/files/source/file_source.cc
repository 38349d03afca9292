#include "connectors/files/source/file_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <mutex>
#include <utility>

#include "connectors/files/options.h"
#include "connectors/files/packing.h"
#include "connectors/files/source/file_reader.h"
#include "connectors/files/source/inputs.h"
#include "dray/digest.h"
#include "dray/error.h"
#include "dray/registry.h"

namespace dray::files {
namespace {

Packer pack(const SourceFile& file) {
  Packer packer;
  packer.text(file.name).text(file.path).number(static_cast<std::uint64_t>(file.info.kind));
  packer.number(file.info.size).number(static_cast<std::uint64_t>(file.info.modified));
  return packer.number(file.info.id);
}

SourceFile unpack_file(Unpacker& fields) {
  return {.name = fields.text(),
          .path = fields.text(),
          .info = {.kind = static_cast<FileInfo::Kind>(fields.number()),
                   .size = fields.number(),
                   .modified = static_cast<std::int64_t>(fields.number()),
                   .id = fields.number()}};
}

std::string digest_of_contents(const RandomAccessFile& file) {
  constexpr std::size_t kBlockBytes = std::size_t{256} << 10;
  Digest digest;
  Bytes block(kBlockBytes);
  for (std::uint64_t offset = 0; offset < file.size(); offset += kBlockBytes) {
    const std::size_t size = std::min<std::uint64_t>(kBlockBytes, file.size() - offset);
    file.read_at(offset, block.data(), size);
    digest.add({block.data(), size});
  }
  return digest.hex();
}

// A split is a file, then 0 and its decoder's split, or else the size of the pieces in which one
// reader goes through the whole file.
class FileSource final : public Source {
 public:
  FileSource(const Address& address, const Options& options, const SourceContext& context)
      : opener_{address.system, options, context.settings, context.known_names,
                context.target_columns} {
    if (context.state) {
      restore(*context.state);
    } else {
      files_ = list_files(address);
      open_first();
      name_ = files_.front().is_stream() ? first_->input->name()
                                         : address.system->canonical(address.path);
    }
    shape_ = Shape::of(*first_);
  }

  std::string name() const override { return name_; }
  std::string format() const override { return first_->format->name; }
  const Schema& schema() const override { return shape_.schema; }
  bool positional() const override { return first_->decoder && first_->decoder->positional(); }

  std::vector<std::string> notes() const override {
    if (!first_->has_columns()) return {};
    std::vector<std::string> notes = first_->decoder->notes();
    for (const std::string& name : shape_.partition_names) {
      if (find_field(first_->decoder->schema(), name)) {
        notes.push_back(fmt::format(
            "took the column {} from the files, not from their folder's name", dray::quoted(name)));
      }
    }
    return notes;
  }

  bool schema_is_sampled() const override {
    return !settled_ && first_->decoder && first_->decoder->schema_is_sampled();
  }

  void settle_schema() override {
    if (!schema_is_sampled()) return;
    make_replayable();
    for (const SourceFile& file : files_) {
      if (file.is_empty()) continue;
      throw_if_stopped();
      const auto opened = opener_.open(file, file.is_stream() ? first_->input : nullptr);
      if (opened->format != first_->format) continue;
      opened->decoder->settle_schema();
      opener_.state = opened->decoder->state();
    }
    first_ = opener_.open(first_->file, first_->input);
    shape_ = Shape::of(*first_);
    recent_.clear();
    settled_ = true;
  }

  void make_replayable() override {
    if (first_->file.is_stream()) spool_ = first_->input->file();
  }

  Fingerprint fingerprint() const override {
    if (first_->file.is_stream()) {
      return spool_ ? Fingerprint{.parts = {digest_of_contents(*spool_)}} : Fingerprint{};
    }
    Fingerprint fingerprint{.stored = true};
    for (const SourceFile& file : files_) {
      // An empty file has no rows that could arrive twice.
      if (file.is_empty() && file.name != first_->file.name) continue;
      fingerprint.parts.push_back(
          digest_of(fmt::format("{} {} {}", file.info.size, file.info.modified, file.path)));
    }
    return fingerprint;
  }

  bool reads_file(const std::string& path) const override {
    FileSystem& local = local_file_system();
    const std::optional<FileInfo> asked = local.info(path);
    if (opener_.system != &local || !asked || asked->kind != FileInfo::Kind::file) return false;
    // Names do not tell: there are hard links, and stdin may be a file.
    return std::ranges::any_of(files_, [&](const SourceFile& file) {
      std::error_code gone;
      return (file.is_stream() || file.info.id == asked->id) &&
             std::filesystem::equivalent(file.path == "-" ? "/dev/stdin" : file.path, path, gone);
    });
  }

  std::uint64_t weight() const override {
    if (first_->file.is_stream()) return spool_ ? spool_->size() : 0;
    std::uint64_t bytes = 0;
    for (const SourceFile& file : files_) bytes += file.info.size;
    return bytes;
  }

  std::unique_ptr<Splitter> split(std::size_t split_bytes) const override {
    return std::make_unique<FileSplitter>(*this, split_bytes);
  }

  std::unique_ptr<Reader> open(const Split& split,
                               const std::vector<std::size_t>& columns) const override {
    Unpacker fields(split.where);
    const SourceFile file = unpack_file(fields);
    if (const std::size_t piece_bytes = fields.number()) {
      return read_whole(shape_, open_other(file), piece_bytes, columns);
    }
    Split in_file = split;
    in_file.where = fields.text();
    return read_split(shape_, open_shared(file), in_file, columns);
  }

  void check_unchanged() const override { files::check_unchanged(*opener_.system, files_); }

  std::string state() const override {
    Packer packer = pack(first_->file);
    packer.text(name_).text(first_->format->name).text(opener_.state.value_or(""));
    packer.number(settled_ ? 1 : 0);
    if (first_->file.is_stream()) packer.text(seen_head_of(*first_->input).view());
    return packer.packed();
  }

 private:
  class FileSplitter final : public Splitter {
   public:
    FileSplitter(const FileSource& source, std::size_t split_bytes)
        : source_(source), split_bytes_(std::max<std::size_t>(split_bytes, 1)) {}

    std::optional<Split> next() override {
      while (true) {
        if (std::optional<Split> split = in_file_ ? in_file_->next() : std::nullopt) {
          return weighed(std::move(*split));
        }
        in_file_.reset();
        if (next_file_ == source_.files_.size()) return std::nullopt;
        const SourceFile& file = source_.files_[next_file_++];
        if (file.is_empty()) continue;
        if (source_.is_one_split(file, split_bytes_)) {
          return Split{.where = pack(file).number(split_bytes_).packed(), .weight = file.info.size};
        }
        cut(file);
      }
    }

   private:
    void cut(const SourceFile& file) {
      file_ = source_.open_shared(file);
      stored_bytes_seen_ = 0;
      if (!file_->has_columns()) return;
      match_columns(source_.shape_, *file_);  // A header alone gives no split whose reader would.
      in_file_ = file_->decoder->split(split_bytes_);
    }

    // A decoder weighs decompressed bytes, and the source stored ones.
    Split weighed(Split split) {
      split.where = pack(file_->file).number(0).text(split.where).packed();
      if (!file_->file.is_stream() && !file_->input->seekable()) {
        const std::uint64_t seen = stored_bytes_read(*file_->input);
        split.weight = seen - std::min(seen, std::exchange(stored_bytes_seen_, seen));
      }
      return split;
    }

    const FileSource& source_;
    std::size_t split_bytes_;
    std::size_t next_file_ = 0;
    std::shared_ptr<const OpenFile> file_;
    std::unique_ptr<Splitter> in_file_;
    std::uint64_t stored_bytes_seen_ = 0;
  };

  void open_first() {
    // Files such as those in /proc claim no size, and can only be read as streams.
    if (SourceFile& only = files_.front();
        files_.size() == 1 && only.is_empty() && is_local(only.path)) {
      char first_byte = 0;
      if (opener_.system->read_stream(only.path)->read(&first_byte, 1) > 0) {
        only.info.kind = FileInfo::Kind::stream;
      }
    }
    // An empty file has columns too if the options name them, but says nothing of the others.
    for (const SourceFile& file : files_) {
      if (file.is_empty()) continue;
      first_ = opener_.open(file);
      if (first_->has_columns() && !first_->input->head(1).empty()) break;
    }
    if (!first_) first_ = opener_.open(files_.front());
    opener_.leading_format = first_->format;
    if (first_->decoder) opener_.state = first_->decoder->state();
  }

  void restore(std::string_view state) {
    Unpacker fields(state);
    const SourceFile file = unpack_file(fields);
    name_ = fields.text();
    opener_.leading_format = &registry().format(fields.text());
    opener_.state = fields.text();
    settled_ = fields.number() != 0;
    first_ = opener_.open(
        file, file.is_stream() ? distant_pipe(name_, Buffer::copy_of(fields.text())) : nullptr);
  }

  // Opening and decompressing are then the readers' work, which they do side by side.
  bool is_one_split(const SourceFile& file, std::size_t split_bytes) const {
    if (files_.size() == 1) return false;
    const Options& options = opener_.options;
    const bool compressed = options.has(kReadCompression)
                                ? options.choice(kReadCompression) != "none"
                                : naming_of(file.name).codec != nullptr;
    return compressed || file.info.size <= split_bytes;
  }

  std::shared_ptr<const OpenFile> open_other(const SourceFile& file) const {
    if (file.name == first_->file.name) return first_;
    std::shared_ptr<const OpenFile> opened = opener_.open(file);
    const bool outgrows_sample = schema_is_sampled() && opened->format == first_->format &&
                                 opened->has_columns() &&
                                 opened->decoder->schema() != first_->decoder->schema();
    if (outgrows_sample) throw Restart();
    return opened;
  }

  // A file that is cut is opened once for its splitter and its readers, who follow close behind.
  std::shared_ptr<const OpenFile> open_shared(const SourceFile& file) const {
    const std::scoped_lock lock(mutex_);
    for (const auto& opened : recent_) {
      if (opened->file.name == file.name) return opened;
    }
    recent_.push_front(open_other(file));
    if (recent_.size() > kRecentFiles) recent_.pop_back();
    return recent_.front();
  }

  static constexpr std::size_t kRecentFiles = 8;

  FileOpener opener_;
  std::string name_;
  std::vector<SourceFile> files_;          // None in a task of another process.
  std::shared_ptr<const OpenFile> first_;  // The first that has columns, if any has.
  Shape shape_;
  bool settled_ = false;
  std::shared_ptr<const RandomAccessFile> spool_;
  mutable std::mutex mutex_;
  mutable std::deque<std::shared_ptr<const OpenFile>> recent_;
};

}  // namespace

std::unique_ptr<Source> open_file_source(const Address& address, const Options& options,
                                         const SourceContext& context) {
  return std::make_unique<FileSource>(address, options, context);
}

}  // namespace dray::files
