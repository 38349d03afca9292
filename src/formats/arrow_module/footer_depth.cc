#include "formats/arrow_module/footer_depth.h"

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <vector>

namespace dray::columnar {
namespace {

// Enough of Thrift's compact protocol to find some fields and step over the others.
class Thrift {
 public:
  enum Type : std::uint8_t {
    kTrue = 1,
    kFalse = 2,
    kByte = 3,
    kI16 = 4,
    kI32 = 5,
    kI64 = 6,
    kDouble = 7,
    kBinary = 8,
    kList = 9,
    kStruct = 12,
  };
  struct Field {
    std::int64_t number = 0;
    int type = 0;
  };

  explicit Thrift(std::string_view bytes) : rest_(bytes) {}

  // False at the struct's end.
  bool next(Field& field) {
    const unsigned head = byte();
    if (head == 0) return false;
    field.type = static_cast<int>(head & 0xF);
    field.number = head >> 4 == 0 ? integer() : field.number + (head >> 4);
    return true;
  }

  std::int64_t integer() {
    const std::uint64_t zigzag = varint();
    return static_cast<std::int64_t>(zigzag >> 1 ^ -(zigzag & 1));
  }

  // The number of elements, and their type.
  Field list() {
    const unsigned head = byte();
    return {static_cast<std::int64_t>(head >> 4 == 0xF ? varint() : head >> 4),
            static_cast<int>(head & 0xF)};
  }

  void skip(int type, int depth = 0) {
    require(depth < 32);
    if (type == kStruct) {
      for (Field field; next(field);) skip(field.type, depth + 1);
    } else if (type == kList) {
      const auto [size, of] = list();
      for (std::int64_t i = 0; i < size; ++i) skip(std::max<int>(of, kByte), depth + 1);
    } else if (type >= kI16 && type <= kI64) {
      varint();
    } else if (type != kTrue && type != kFalse) {
      require(type == kByte || type == kDouble || type == kBinary);
      drop(type == kBinary ? varint() : type == kDouble ? 8 : 1);
    }
  }

 private:
  static void require(bool sound) {
    if (!sound) throw std::runtime_error("its footer cannot be read");
  }

  const char* drop(std::uint64_t size) {
    require(size <= rest_.size());
    rest_.remove_prefix(size);
    return rest_.data() - size;
  }

  unsigned byte() { return static_cast<unsigned char>(*drop(1)); }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      require(shift < 64);
      const unsigned part = byte();
      value |= std::uint64_t{part & 0x7F} << shift;
      if (part < 0x80) return value;
    }
  }

  std::string_view rest_;
};

// These numbers are those of parquet.thrift.
constexpr int kSchemaField = 2;
constexpr int kChildrenField = 5;

// The elements come depth first, each with the number of its children.
std::size_t depth_of_elements(Thrift& thrift) {
  std::vector<std::int64_t> children_left;
  std::size_t depth = 0;
  for (std::int64_t left = thrift.list().number; left > 0; --left) {
    while (!children_left.empty() && children_left.back() <= 0) children_left.pop_back();
    if (!children_left.empty()) --children_left.back();
    depth = std::max(depth, children_left.size());
    children_left.push_back(0);
    for (Thrift::Field field; thrift.next(field);) {
      if (field.number == kChildrenField && field.type == Thrift::kI32) {
        children_left.back() = thrift.integer();
      } else {
        thrift.skip(field.type);
      }
    }
  }
  return depth;
}

}  // namespace

std::size_t schema_depth(std::string_view footer) {
  Thrift thrift(footer);
  for (Thrift::Field field; thrift.next(field); thrift.skip(field.type)) {
    if (field.number == kSchemaField && field.type == Thrift::kList)
      return depth_of_elements(thrift);
  }
  return 0;
}

}  // namespace dray::columnar
