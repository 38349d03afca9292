#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "connectors/files/sink/encoding.h"
#include "connectors/files/sink/outlet.h"

namespace dray::files {

// What a Receipt of a file writer holds.
struct Staged {
  struct File {
    std::string name;                // With its partition folders.
    std::uint64_t header_bytes = 0;  // To leave out where this continues an earlier task's file.
  };

  std::string folder;
  std::vector<File> files;

  std::string pack() const;
  static Staged unpack(const std::string& packed);
};

// Encodes, compresses, writes and closes a writer's files, each stage on threads of its own. Every
// file is written once, from start to end, and forgotten when it is closed.
class FileSet {
 public:
  struct File {
    File(Outlet::Shared& shared, std::string name, const Codec* codec)
        : outlet(shared, std::move(name), codec) {}

    Outlet outlet;
    std::unique_ptr<Encoder> encoder;
    std::uint64_t header_bytes = 0;
  };
  using Handle = std::list<File>::iterator;

  // The rows of a batch that go to one file.
  struct Share {
    Handle file;
    RowList rows;  // None for all.
  };

  // `may_continue`: the files may be joined to those of an earlier task.
  FileSet(const Encoding& encoding, CreateFile create, bool may_continue);

  // How many files may be between begin() and end().
  std::size_t most_open() const { return most_open_; }
  // How many bytes of batches should go into one add(), or 0; and how many may wait for that.
  std::size_t piece_bytes() const { return piece_bytes_; }
  std::size_t gathering_bytes() const { return 3 * share_; }
  std::size_t usual_bytes() const;

  Handle begin(const std::string& name);
  void add(Handle file, std::vector<Batch> batches);
  void add(Batch batch, std::vector<Share> shares);
  // Waits until all that was added to the file has a size.
  std::uint64_t measure(Handle file);
  void end(Handle file);
  // Waits until the files are durable, and lists them in the order of their ends.
  std::vector<Staged::File> finish();

 private:
  std::size_t pending(std::size_t memory, std::size_t bytes_each) const;
  void encode(std::function<Workers::Step()> work, std::size_t bytes);
  void close(Handle file);

  const Encoding& encoding_;
  bool may_continue_;
  std::size_t share_;
  std::size_t piece_bytes_;
  std::size_t most_open_;
  Outlet::Shared shared_;
  std::list<File> files_;
  std::vector<Staged::File> closed_;
  Workers closers_;  // These come last, so that they stop before the files go.
  Workers compressors_;
  Workers encoders_;
};

}  // namespace dray::files
