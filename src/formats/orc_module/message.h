#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dray::columnar {

// A Protocol Buffers message whose fields go by number. The ORC library keeps its own classes to
// itself, and hands out a file's tail only as bytes.
class Message {
 public:
  Message() = default;
  // Throws std::runtime_error for bytes that are no message.
  explicit Message(std::string_view bytes);

  bool has(unsigned field) const { return find(field) != nullptr; }
  // These give 0, or no bytes, for a missing field.
  std::uint64_t number(unsigned field) const;
  std::int64_t signed_number(unsigned field) const;
  double real(unsigned field) const;
  std::string_view bytes(unsigned field) const;
  Message message(unsigned field) const { return Message(bytes(field)); }
  std::vector<Message> messages(unsigned field) const;

  void erase(unsigned field);
  void set_number(unsigned field, std::uint64_t value);
  void set_signed_number(unsigned field, std::int64_t value);
  void set_real(unsigned field, double value);
  void set_bytes(unsigned field, std::string bytes);
  // Takes the other's field, or its lack of one.
  void copy(unsigned field, const Message& other);
  void add(unsigned field, const Message& element);

  std::string packed() const;

  // For packed repeated numbers.
  static std::uint64_t take_varint(std::string_view& bytes);
  static std::string varint(std::uint64_t value);

 private:
  enum Wire : std::uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

  struct Field {
    unsigned number;
    Wire wire;
    std::string bytes;  // Without tag or length.
  };

  const Field* find(unsigned field) const;
  void set(Field field);

  std::vector<Field> fields_;
};

}  // namespace dray::columnar
