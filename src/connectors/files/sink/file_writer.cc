#include "connectors/files/sink/file_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <utility>

#include "connectors/files/sink/routes.h"
#include "dray/error.h"

namespace dray::files {
namespace {

constexpr std::size_t kMostHeldOpen = 16;
constexpr std::size_t kWriteBehindBytes = std::size_t{8} << 20;
constexpr std::size_t kCompressorBytes = std::size_t{4} << 20;
// A smaller batch, as from a tiny file, is encoded sooner than another thread wakes.
constexpr std::size_t kWorthAThread = std::size_t{4} << 10;
// Waiting for the disk takes no CPU, and a file system commits waiting files together.
constexpr std::size_t kSyncThreads = 16;

// With what its parts cost, which outweighs the values of a few rows.
std::size_t footprint(const Batch& batch) {
  constexpr std::size_t kAllocations = 512;
  return batch.bytes() + batch.columns.size() * (sizeof(Column) + kAllocations);
}

// As many as `memory` can keep track of, each with an encoder and an entry in the receipt.
std::size_t most_files(const Encoding& encoding) {
  constexpr std::size_t kBytesPerFile = 2048;
  constexpr std::size_t kBytesPerColumn = 192;
  const std::size_t each = kBytesPerFile + kBytesPerColumn * encoding.columns();
  return std::clamp(encoding.settings().memory / each, kMostHeldOpen, kMaxRoutedFiles);
}

// An eighth of the memory goes to each of: gathered batches, uncompressed bytes, unstored bytes,
// writing behind, and compressors. The rest is for encoding.
class FileWriter final : public Writer {
 public:
  FileWriter(const Encoding& encoding, WriterTask task)
      : encoding_(encoding),
        task_(std::move(task)),
        share_(encoding.settings().memory / 8),
        piece_bytes_(std::min(encoding.piece_bytes(), share_)),
        shared_{.destination = task_.destination, .compressors = &compressors_},
        compressors_(encoding.settings().threads, pending(share_, kCompressorBytes)),
        encoders_(encoding.settings().threads, pending(3 * share_, 2 * usual_bytes())) {
    for (const std::string& name : task_.files) file_named(name);
  }

  void write(Batch batch) override {
    rows_ += batch.rows();
    batch.origin.reset();
    std::vector<Share> shares = share_out(batch);
    if (piece_bytes_ == 0) return encode(std::move(batch), std::move(shares));
    for (const Share& share : shares) gather(*share.file, rows_of(batch, share));
  }

  Receipt finish() override {
    encode_gathered();
    encoders_.drain();
    for (File& file : files_) end(file);
    compressors_.drain();
    close_files();
    Staged staged{.folder = task_.folder};
    for (const File& file : files_) staged.files.push_back({file.outlet.name(), file.header_bytes});
    return {.rows_written = rows_, .staged = staged.pack()};
  }

 private:
  struct File {
    Outlet outlet;
    std::unique_ptr<Encoder> encoder;
    std::uint64_t header_bytes = 0;
  };

  // The rows of a batch that go to one file.
  struct Share {
    File* file;
    RowList rows;  // None for all.
  };

  // A piece may point into its batches.
  struct Encoded {
    File* file;
    std::vector<Batch> batches;
    Encoder::Piece piece;
  };

  static Batch rows_of(const Batch& batch, const Share& share) {
    return share.rows.empty() ? batch : take(batch, share.rows);
  }

  std::size_t usual_bytes() const {
    return std::max(piece_bytes_, encoding_.settings().batch_bytes);
  }

  std::size_t pending(std::size_t memory, std::size_t bytes_each) const {
    return std::clamp<std::size_t>(memory / bytes_each, 1, encoding_.settings().threads + 1);
  }

  File& file_named(std::string_view name) {
    if (const auto known = by_name_.find(name); known != by_name_.end()) return *known->second;
    if (files_.size() == most_files(encoding_)) {
      throw Error(Code::limit, "option route",
                  fmt::format("it gives more than {} file names", files_.size()),
                  fmt::format("route by something coarser{}",
                              files_.size() < kMaxRoutedFiles ? ", or raise --memory" : ""));
    }
    File& file = files_.emplace_back(Outlet(shared_, std::string(name), encoding_.codec_for(name)),
                                     encoding_.make_encoder());
    by_name_[file.outlet.name()] = &file;
    if (files_.size() <= kMostHeldOpen) {
      const std::size_t buffer_bytes = std::min(kWriteBehindBytes, share_ - write_behind_bytes_);
      write_behind_bytes_ += buffer_bytes;
      file.outlet.hold_open(buffer_bytes);
    }
    if (file.encoder) file.encoder->begin(file.outlet);
    if (task_.may_continue) {
      file.outlet.compress();
      compressors_.drain();
      file.header_bytes = file.outlet.size();
    }
    return file;
  }

  // Takes the route off the batch.
  std::vector<Share> share_out(Batch& batch) {
    if (!encoding_.is_routed()) return {{&file_named(task_.file_name), {}}};
    const Column column = std::move(batch.columns.back());
    batch.columns.pop_back();
    const Routes routes(column);
    if (routes.names.size() == 1) return {{&file_named(routes.names.front()), {}}};
    std::vector<Share> shares;
    for (RowList& rows : routes.rows()) {
      shares.push_back({&file_named(routes.names[shares.size()]), std::move(rows)});
    }
    return shares;
  }

  void encode(Batch batch, std::vector<Share> shares) {
    const std::size_t bytes = batch.bytes();
    auto work = [this, batch = std::move(batch), shares = std::move(shares)] {
      std::vector<Encoded> parts;
      parts.reserve(shares.size());
      for (const Share& share : shares) {
        parts.push_back({share.file, {}, {}});
        parts.back().batches.push_back(rows_of(batch, share));
      }
      return encode_now(std::move(parts));
    };
    if (bytes >= kWorthAThread) return encoders_.submit(std::move(work), bytes / usual_bytes());
    encoders_.drain();
    const Workers::Step append = work();
    append();
  }

  // Routed rows come sorted here, so a file is complete once the next begins.
  void gather(File& file, Batch batch) {
    if (gathering_ != nullptr && gathering_ != &file) {
      encode_gathered();
      encoders_.submit([this, complete = gathering_]() -> Workers::Step {
        return [this, complete] { end(*complete); };
      });
    }
    gathering_ = &file;
    gathered_bytes_ += footprint(batch);
    gathered_.push_back(std::move(batch));
    if (gathered_bytes_ >= piece_bytes_) encode_gathered();
  }

  void encode_gathered() {
    if (gathered_.empty()) return;
    const std::size_t weight = std::exchange(gathered_bytes_, 0) / usual_bytes();
    auto work = [this, file = gathering_, batches = std::exchange(gathered_, {})]() mutable {
      std::vector<Encoded> parts;
      parts.push_back({file, std::move(batches), {}});
      return encode_now(std::move(parts));
    };
    encoders_.submit(std::move(work), weight);
  }

  // May be repeated.
  void end(File& file) {
    if (file.encoder) std::exchange(file.encoder, nullptr)->end(file.outlet);
    file.outlet.end();
    relieve_outlets();
  }

  // On any thread. The step appends the bytes.
  Workers::Step encode_now(std::vector<Encoded> parts) {
    for (Encoded& part : parts) part.piece = part.file->encoder->encode(part.batches);
    return [this, parts = std::move(parts)] {
      for (const Encoded& part : parts) part.piece(part.file->outlet);
      relieve_outlets();
    };
  }

  void relieve_outlets() {
    relieve(shared_.uncompressed_bytes, &Outlet::uncompressed_bytes, &Outlet::compress);
    relieve(shared_.unstored_bytes, &Outlet::unstored_bytes, &Outlet::store);
  }

  // Once the outlets together hold too much, frees at least half: that of the fuller ones.
  void relieve(std::size_t total, std::size_t (Outlet::*held)() const, void (Outlet::*flush)()) {
    if (total <= share_) return;
    const std::size_t little = total / files_.size() / 2;
    for (File& file : files_) {
      if ((file.outlet.*held)() > little) (file.outlet.*flush)();
    }
  }

  void close_files() {
    if (files_.size() == 1) return files_.front().outlet.close();
    Workers closers(kSyncThreads, 2 * kSyncThreads);
    for (File& file : files_) {
      throw_if_stopped();
      closers.submit([&file] {
        file.outlet.close();
        return Workers::Step();
      });
    }
    closers.drain();
  }

  const Encoding& encoding_;
  WriterTask task_;
  std::size_t share_;
  std::size_t piece_bytes_;
  Outlet::Shared shared_;
  std::deque<File> files_;
  std::unordered_map<std::string_view, File*> by_name_;
  std::uint64_t rows_ = 0;
  File* gathering_ = nullptr;
  std::vector<Batch> gathered_;
  std::size_t gathered_bytes_ = 0;
  std::size_t write_behind_bytes_ = 0;
  Workers compressors_;  // These two come last, so that they stop before the files go.
  Workers encoders_;
};

}  // namespace

std::string Staged::pack() const {
  Packer packer;
  packer.text(folder);
  for (const File& file : files) packer.text(file.name).number(file.header_bytes);
  return packer.packed();
}

Staged Staged::unpack(const std::string& packed) {
  Unpacker fields(packed);
  Staged staged{.folder = fields.text()};
  while (!fields.at_end()) staged.files.push_back({fields.text(), fields.number()});
  return staged;
}

std::unique_ptr<Writer> open_file_writer(const Encoding& encoding, WriterTask task) {
  return std::make_unique<FileWriter>(encoding, std::move(task));
}

}  // namespace dray::files
