#include "formats/orc_module/message.h"

#include <algorithm>
#include <stdexcept>

#include "dray/buffer.h"

namespace dray::columnar {
namespace {

void require(bool sound) {
  if (!sound) throw std::runtime_error("its footer cannot be parsed");
}

}  // namespace

Message::Message(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::uint64_t tag = take_varint(bytes);
    Field field{static_cast<unsigned>(tag >> 3), static_cast<Wire>(tag & 7)};
    if (field.wire == kVarint) {
      field.bytes = varint(take_varint(bytes));
    } else {
      require(field.wire == kBytes || field.wire == kFixed64 || field.wire == kFixed32);
      const std::uint64_t size = field.wire == kBytes     ? take_varint(bytes)
                                 : field.wire == kFixed64 ? 8
                                                          : 4;
      require(size <= bytes.size());
      field.bytes = bytes.substr(0, size);
      bytes.remove_prefix(size);
    }
    fields_.push_back(std::move(field));
  }
}

std::uint64_t Message::take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (int shift = 0;; shift += 7) {
    require(!bytes.empty() && shift < 64);
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
}

std::string Message::varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

const Message::Field* Message::find(unsigned field) const {
  const auto found = std::ranges::find(fields_, field, &Field::number);
  return found == fields_.end() ? nullptr : &*found;
}

std::string_view Message::bytes(unsigned field) const {
  const Field* found = find(field);
  return found == nullptr ? std::string_view() : found->bytes;
}

std::uint64_t Message::number(unsigned field) const {
  std::string_view held = bytes(field);
  return held.empty() ? 0 : take_varint(held);
}

std::int64_t Message::signed_number(unsigned field) const {
  const std::uint64_t zigzag = number(field);
  return static_cast<std::int64_t>(zigzag >> 1 ^ -(zigzag & 1));
}

double Message::real(unsigned field) const {
  const std::string_view held = bytes(field);
  return held.size() == sizeof(double) ? load<double>(held.data()) : 0;
}

std::vector<Message> Message::messages(unsigned field) const {
  std::vector<Message> elements;
  for (const Field& each : fields_) {
    if (each.number == field) elements.emplace_back(each.bytes);
  }
  return elements;
}

void Message::erase(unsigned field) {
  std::erase_if(fields_, [&](const Field& each) { return each.number == field; });
}

void Message::set(Field field) {
  erase(field.number);
  fields_.push_back(std::move(field));
}

void Message::set_number(unsigned field, std::uint64_t value) {
  set({field, kVarint, varint(value)});
}

void Message::set_signed_number(unsigned field, std::int64_t value) {
  set_number(field,
             static_cast<std::uint64_t>(value) << 1 ^ static_cast<std::uint64_t>(value >> 63));
}

void Message::set_real(unsigned field, double value) {
  set({field, kFixed64, std::string(reinterpret_cast<const char*>(&value), sizeof value)});
}

void Message::set_bytes(unsigned field, std::string bytes) {
  set({field, kBytes, std::move(bytes)});
}

void Message::copy(unsigned field, const Message& other) {
  erase(field);
  if (const Field* found = other.find(field)) fields_.push_back(*found);
}

void Message::add(unsigned field, const Message& element) {
  fields_.push_back({field, kBytes, element.packed()});
}

std::string Message::packed() const {
  std::string out;
  for (const Field& field : fields_) {
    out += varint(std::uint64_t{field.number} << 3 | field.wire);
    if (field.wire == kBytes) out += varint(field.bytes.size());
    out += field.bytes;
  }
  return out;
}

}  // namespace dray::columnar
