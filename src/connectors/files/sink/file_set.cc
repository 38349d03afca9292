#include "connectors/files/sink/file_set.h"

#include <algorithm>
#include <utility>

#include "connectors/files/side_by_side.h"
#include "dray/error.h"

namespace dray::files {
namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20;
constexpr std::size_t kMostOpen = 64;
constexpr std::size_t kLeastPieceBytes = 4 * kMiB;
constexpr std::size_t kCompressorBytes = 4 * kMiB;
constexpr std::size_t kMostWrittenBehind = 64 * kMiB;
// A smaller batch, as from a tiny file, is encoded sooner than another thread wakes.
constexpr std::size_t kWorthAThread = std::size_t{4} << 10;

// A piece may point into its batches.
struct Encoded {
  FileSet::Handle file;
  std::vector<Batch> batches;
  Encoder::Piece piece;
};

// On any thread. The step appends the bytes.
Workers::Step encode_now(std::vector<Encoded> parts) {
  for (Encoded& part : parts) part.piece = part.file->encoder->encode(part.batches);
  return [parts = std::move(parts)] {
    for (const Encoded& part : parts) part.piece(part.file->outlet);
  };
}

void after(Workers& workers, Workers::Step step) {
  workers.submit([step = std::move(step)] { return step; });
}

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

// Of the memory, an eighth goes to small files, an eighth to writing behind, three to encoding, and
// three to gathered batches, or else to a codec's blocks and its compressors.
FileSet::FileSet(const Encoding& encoding, CreateFile create, bool may_continue)
    : encoding_(encoding),
      may_continue_(may_continue),
      share_(encoding.settings().memory / 8),
      piece_bytes_(std::min(encoding.piece_bytes(), share_)),
      most_open_(open_files_allowed(std::clamp<std::size_t>(
          gathering_bytes() / (piece_bytes_ > 0 ? kLeastPieceBytes : 2 * kMiB), 2, kMostOpen))),
      shared_{.create = std::move(create),
              .compressors = &compressors_,
              .small_bytes = std::min(share_ / (most_open_ + 2 * waiting_threads()) / 2, kMiB),
              .spare_buffer_bytes = std::min(share_, kMostWrittenBehind)},
      closers_(waiting_threads(), 2 * waiting_threads()),
      compressors_(encoding.settings().threads, pending(share_, kCompressorBytes)),
      encoders_(encoding.settings().threads, pending(3 * share_, 2 * usual_bytes())) {}

std::size_t FileSet::usual_bytes() const {
  return std::max(piece_bytes_, encoding_.settings().batch_bytes);
}

std::size_t FileSet::pending(std::size_t memory, std::size_t bytes_each) const {
  return std::clamp<std::size_t>(memory / bytes_each, 1, encoding_.settings().threads + 1);
}

FileSet::Handle FileSet::begin(const std::string& name) {
  const auto file = files_.emplace(files_.end(), shared_, name, encoding_.codec_for(name));
  file->encoder = encoding_.make_encoder();
  if (encoding_.key_columns() == 0 && files_.size() == 1 && closed_.empty()) file->outlet.open();
  if (file->encoder) file->encoder->begin(file->outlet);
  if (may_continue_) {
    file->outlet.end_stream();
    file->header_bytes = measure(file);
  }
  return file;
}

void FileSet::add(Handle file, std::vector<Batch> batches) {
  std::size_t bytes = 0;
  for (const Batch& batch : batches) bytes += batch.bytes();
  auto work = [file, batches = std::move(batches)]() mutable {
    std::vector<Encoded> parts;
    parts.push_back({file, std::move(batches), {}});
    return encode_now(std::move(parts));
  };
  encode(std::move(work), bytes);
}

void FileSet::add(Batch batch, std::vector<Share> shares) {
  const std::size_t bytes = batch.bytes();
  auto work = [batch = std::move(batch), shares = std::move(shares)] {
    std::vector<Encoded> parts;
    parts.reserve(shares.size());
    for (const auto& [file, rows] : shares) {
      parts.push_back({file, {}, {}});
      parts.back().batches.push_back(rows.empty() ? batch : take(batch, rows));
    }
    return encode_now(std::move(parts));
  };
  encode(std::move(work), bytes);
}

void FileSet::encode(std::function<Workers::Step()> work, std::size_t bytes) {
  if (bytes >= kWorthAThread) return encoders_.submit(std::move(work), bytes / usual_bytes());
  encoders_.drain();
  const Workers::Step append = work();
  append();
}

std::uint64_t FileSet::measure(Handle file) {
  encoders_.drain();
  file->outlet.compress();
  compressors_.drain();
  return file->outlet.size();
}

// Each stage hands the file on once it has done the work that came before.
void FileSet::end(Handle file) {
  throw_if_stopped();
  after(encoders_, [this, file] {
    if (file->encoder) std::exchange(file->encoder, nullptr)->end(file->outlet);
    file->outlet.end();
    after(compressors_, [this, file] { close(file); });
  });
}

void FileSet::close(Handle file) {
  closers_.submit([this, file]() -> Workers::Step {
    file->outlet.close();
    return [this, file] {
      closed_.push_back({file->outlet.name(), file->header_bytes});
      files_.erase(file);
    };
  });
}

std::vector<Staged::File> FileSet::finish() {
  encoders_.drain();
  compressors_.drain();
  closers_.drain();
  return std::move(closed_);
}

}  // namespace dray::files
