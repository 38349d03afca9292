#pragma once

#include <memory>
#include <optional>
#include <string>

#include "connectors/files/source/listing.h"
#include "dray/format.h"

namespace dray::files {

// One of a source's files, ready to read.
struct OpenFile {
  SourceFile file;
  const Format* format = nullptr;
  std::shared_ptr<const Input> input;
  std::unique_ptr<Decoder> decoder;  // Null where a binary format's file has no bytes.

  bool has_columns() const { return decoder && !decoder->schema().empty(); }
};

// What the extension or the first bytes show, if anything.
const Format* evident_format(const Input& input, const Naming& naming);

// Opens a source's files as its options and its first file say.
struct FileOpener {
  FileSystem* system = nullptr;
  Options options;
  Settings settings;
  std::vector<std::string> known_names;
  Schema target_columns;
  // Of the first file that has columns. The state goes to each file of that format.
  const Format* leading_format = nullptr;
  std::optional<std::string> state;

  // Thread-safe. `input` is for a file that cannot be opened again.
  std::shared_ptr<OpenFile> open(const SourceFile& file,
                                 std::shared_ptr<const Input> input = nullptr) const;
};

// Whether the file or folder holds a row, or anything that dray cannot read. `options` are those
// with which it is to be written.
bool holds_rows(const Address& address, const Options& options, const Settings& settings);

}  // namespace dray::files
