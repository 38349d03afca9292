#include "formats/arrow_module/ipc_messages.h"

#include <arrow/ipc/message.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "formats/arrow_module/bridge.h"

//   message: FF FF FF FF | header's size (int32) | header (a flatbuffer) | body
//   stream:  schema | dictionaries and record batches | FF FF FF FF 00 00 00 00
// Before Arrow 0.15, the four FF were left out.
namespace dray::columnar {
namespace {

using arrow::ipc::MessageType;

// A scalar field of a flatbuffer table that Arrow has verified, and gives no way to read.
template <class T>
T field_of(const void* table, std::size_t field) {
  const char* start = static_cast<const char*>(table);
  const char* directory = start - load<std::int32_t>(start);
  const std::size_t entry = 4 + 2 * field;
  if (entry >= load<std::uint16_t>(directory)) return 0;
  const auto offset = load<std::uint16_t>(directory + entry);
  return offset == 0 ? 0 : load<T>(start + offset);
}

struct Message {
  MessageType type = MessageType::NONE;  // NONE at the stream's end.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::int64_t rows = 0;        // Of a record batch.
  std::int64_t dictionary = 0;  // Its id.
  bool is_delta = false;        // It adds to that dictionary, and does not replace it.
};

// Reads a pipe through, and of a file only the headers.
class MessageReader {
 public:
  MessageReader(const Input& input, std::size_t max_bytes)
      : name_(input.name()), max_bytes_(max_bytes) {
    if (input.seekable()) {
      file_ = input.file();
    } else {
      stream_ = input.stream();
    }
  }

  bool keeps_bytes() const { return stream_ != nullptr; }

  // Appends the message to `bytes`, if it keeps them.
  Message next(Bytes& bytes) {
    const std::size_t start = bytes.size();
    Message message{.offset = offset_};
    if (at_end(bytes)) {
      throw std::runtime_error("the stream stops after a whole batch, without its end marker");
    }
    read(bytes, 3);
    if (last_int32(bytes) == -1) read(bytes, 4);
    const std::int32_t header_bytes = last_int32(bytes);
    if (header_bytes != 0) {
      read(bytes, header_bytes);
      const std::int64_t body_bytes =
          describe(bytes.view().substr(bytes.size() - header_bytes), message);
      keeps_bytes() ? read(bytes, body_bytes) : skip(body_bytes);
    } else if (!at_end(bytes)) {
      throw std::runtime_error("more bytes follow the stream's end marker");
    }
    if (!keeps_bytes()) bytes.resize(start);
    message.size = offset_ - message.offset;
    return message;
  }

 private:
  static std::int32_t last_int32(const Bytes& bytes) {
    return load<std::int32_t>(bytes.data() + bytes.size() - 4);
  }

  // Returns the size of the body.
  static std::int64_t describe(std::string_view header, Message& message) {
    const auto parsed =
        unwrap(arrow::ipc::Message::Open(arrow_buffer(Buffer::copy_of(header)), nullptr));
    if (parsed->header() == nullptr || parsed->type() == MessageType::NONE) {
      throw std::runtime_error("a message has no header");
    }
    message.type = parsed->type();
    if (message.type == MessageType::RECORD_BATCH) {
      message.rows = field_of<std::int64_t>(parsed->header(), 0);
    } else if (message.type == MessageType::DICTIONARY_BATCH) {
      message.dictionary = field_of<std::int64_t>(parsed->header(), 0);
      message.is_delta = field_of<std::uint8_t>(parsed->header(), 2) != 0;
    }
    return parsed->body_length();
  }

  // Else it reads a byte.
  bool at_end(Bytes& bytes) {
    if (keeps_bytes() ? stream_->read(bytes.room(1), 1) == 0 : offset_ == file_->size())
      return true;
    if (!keeps_bytes()) file_->read_at(offset_, bytes.room(1), 1);
    bytes.resize(bytes.size() + 1);
    ++offset_;
    return false;
  }

  void skip(std::int64_t size) {
    if (size < 0) throw std::runtime_error("a message has a negative size");
    const auto length = static_cast<std::uint64_t>(size);
    if (!keeps_bytes() && length > file_->size() - offset_) throw cut();
    if (length > max_bytes_) throw too_large(name_, max_bytes_);
    offset_ += length;
  }

  void read(Bytes& bytes, std::int64_t size) {
    const std::uint64_t start = offset_;
    skip(size);
    const auto length = static_cast<std::size_t>(size);
    if (!keeps_bytes()) {
      file_->read_at(start, bytes.extend(length), length);
    } else if (stream_->read(bytes.extend(length), length) < length) {
      throw cut();
    }
  }

  static std::runtime_error cut() { return std::runtime_error("it ends inside a message"); }

  std::string name_;
  std::size_t max_bytes_;
  std::shared_ptr<const RandomAccessFile> file_;
  std::unique_ptr<InputStream> stream_;
  std::uint64_t offset_ = 0;
};

// `where` holds the number of rows before the split, then the offset and size of each of its parts.
class StreamSplitter final : public Splitter {
 public:
  StreamSplitter(const Input& input, std::size_t max_bytes, std::size_t split_bytes)
      : name_(input.name()),
        reader_(input, max_bytes),
        max_bytes_(max_bytes),
        split_bytes_(split_bytes) {}

  std::optional<Split> next() override {
    return reading(name_, "Arrow", [&] { return cut_split(); });
  }

 private:
  struct Held {
    Message message;
    Buffer bytes;  // Where they cannot be read again.
  };

  std::optional<Split> cut_split() {
    if (ended_) return std::nullopt;
    Split split{.where = std::to_string(rows_), .needs_bytes = reader_.keeps_bytes()};
    Bytes bytes;
    std::uint64_t repeated = 0;
    for (const Held& held : context_) {
      add_part(split, held.message.offset, held.message.size);
      bytes.append(held.bytes.view());
      repeated += held.message.size;
    }
    if (repeated > max_bytes_) throw too_large(name_, max_bytes_);
    // A split is no smaller than what it repeats, which keeps the work linear.
    const std::uint64_t start = offset_;
    while (!ended_ && offset_ - start < std::max<std::uint64_t>({split_bytes_, repeated, 1})) {
      throw_if_stopped();
      read_message(bytes);
    }
    add_part(split, start, offset_ - start);
    split.weight = offset_ - start;
    if (split.needs_bytes) split.bytes = bytes.finish();
    return split;
  }

  void read_message(Bytes& bytes) {
    const std::size_t start = bytes.size();
    const Message message = reader_.next(bytes);
    offset_ += message.size;
    rows_ += static_cast<std::uint64_t>(message.rows);
    ended_ = message.type == MessageType::NONE;
    if (message.type == MessageType::DICTIONARY_BATCH && !message.is_delta) {
      std::erase_if(context_, [&](const Held& held) {
        return held.message.type == message.type && held.message.dictionary == message.dictionary;
      });
    }
    if (!ended_ && message.type != MessageType::RECORD_BATCH) {
      context_.push_back({message, Buffer::copy_of(bytes.view().substr(start))});
    }
  }

  static void add_part(Split& split, std::uint64_t offset, std::uint64_t size) {
    split.where += " " + std::to_string(offset) + " " + std::to_string(size);
  }

  std::string name_;
  MessageReader reader_;
  std::size_t max_bytes_;
  std::size_t split_bytes_;
  std::vector<Held> context_;  // The schema, and the dictionaries that hold now.
  std::uint64_t offset_ = 0;
  std::uint64_t rows_ = 0;
  bool ended_ = false;
};

std::vector<std::uint64_t> numbers_in(std::string_view text) {
  std::vector<std::uint64_t> numbers;
  for (const char* next = text.data(); next < text.data() + text.size(); ++next) {
    next = std::from_chars(next, text.data() + text.size(), numbers.emplace_back()).ptr;
  }
  return numbers;
}

}  // namespace

IpcStream::IpcStream(std::shared_ptr<const Input> input, std::size_t max_bytes)
    : input_(std::move(input)), max_bytes_(max_bytes) {
  const Buffer head = input_->head(8);
  if (head.size() < 8) throw std::runtime_error("it ends inside its schema");
  const std::size_t prefix = load<std::int32_t>(head.data()) == -1 ? 8 : 4;
  const std::size_t size = load<std::uint32_t>(head.data() + prefix - 4);
  if (size > max_bytes_) throw std::runtime_error("it does not begin with a schema");
  schema_message_ = input_->head(prefix + size);
}

std::unique_ptr<Splitter> IpcStream::split(std::size_t split_bytes) const {
  return std::make_unique<StreamSplitter>(*input_, max_bytes_, split_bytes);
}

Buffer IpcStream::bytes_of(const Split& split) const {
  if (!split.bytes.empty()) return split.bytes;
  const std::vector<std::uint64_t> numbers = numbers_in(split.where);
  const auto file = input_->file();
  Bytes bytes;
  for (std::size_t i = 1; i + 1 < numbers.size(); i += 2) {
    file->read_at(numbers[i], bytes.extend(numbers[i + 1]), numbers[i + 1]);
  }
  return bytes.finish();
}

std::uint64_t IpcStream::rows_before(const Split& split) { return numbers_in(split.where).at(0); }

}  // namespace dray::columnar
