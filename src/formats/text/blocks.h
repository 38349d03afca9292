#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "dray/format.h"
#include "formats/text/charset.h"
#include "formats/text/scan.h"

// Cuts a text file into blocks of whole records, for any format whose records end with a line.
namespace dray::text {

// In the text: past any byte-order mark, and in UTF-8.
struct Position {
  std::uint64_t offset = 0;
  std::uint64_t line = 1;
};

// Whole records. Only a file's last block may lack its last line end.
struct Block {
  Buffer text;
  Position start;
};

class BlockReader {
 public:
  virtual ~BlockReader() = default;
  // Never empty. Throws Code::limit at a record past Settings::max_record_bytes.
  virtual std::optional<Block> next() = 0;
};

// The start of a text, which may end anywhere.
struct Head {
  Buffer text;
  bool whole = false;
};

// An input as text, under its byte-order mark or the option `encoding`. Bytes that are not of that
// character set come out as bytes that are not UTF-8. Thread-safe.
class TextInput {
 public:
  TextInput(std::shared_ptr<const Input> input, const DecodeContext& context);

  const std::string& name() const { return input_->name(); }
  const Charset& charset() const { return charset_; }
  const Settings& settings() const { return settings_; }

  // From the input's first `size` bytes.
  Head head(std::size_t size) const;
  // The last `size` bytes or fewer; none if reaching them would mean reading all the others.
  Buffer tail(std::size_t size) const;

  // Splits the records from `start` on. This object must outlive the splitter and the reader.
  std::unique_ptr<Splitter> split(const Syntax& syntax, Position start,
                                  std::size_t split_bytes) const;
  std::unique_ptr<BlockReader> open(const Syntax& syntax, const Split& split) const;

  // "file:line", for an error.
  std::string where(std::uint64_t line) const;
  [[noreturn]] void refuse_long_record(std::uint64_t line, bool in_quotes) const;
  // Why a record that is not UTF-8 is rejected, and what to try.
  Reject bad_bytes() const;

 private:
  bool seekable() const { return charset_.is_utf8() && input_->seekable(); }

  std::shared_ptr<const Input> input_;
  Settings settings_;
  Charset charset_;
};

}  // namespace dray::text
