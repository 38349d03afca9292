#include "connectors/files/sink/routes.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "connectors/files/paths.h"

namespace dray::files {
namespace {

constexpr std::size_t kLongestName = 255;

// A short name in two words, so that finding it takes no branch that depends on which name it is.
struct ShortName {
  static constexpr std::size_t kLongest = 15;

  ShortName() = default;
  // Reads into the column's padding.
  explicit ShortName(std::string_view name) {
    static constexpr auto kMasks = [] {
      std::array<char, 2 * (kLongest + 1)> masks{};
      std::fill_n(masks.begin(), kLongest + 1, '\xFF');
      return masks;
    }();
    const char* mask = kMasks.data() + kLongest + 1 - name.size();
    low = load<std::uint64_t>(name.data()) & load<std::uint64_t>(mask);
    high = (load<std::uint64_t>(name.data() + 8) & load<std::uint64_t>(mask + 8)) |
           std::uint64_t{name.size() + 1} << 56;
  }

  std::uint8_t slot() const {
    return static_cast<std::uint8_t>((low ^ high * 31) * 0x9E3779B97F4A7C15 >> 56);
  }
  bool operator==(const ShortName&) const = default;

  std::uint64_t low = 0;
  std::uint64_t high = 0;
};

}  // namespace

Routes::Routes(const Column& column) : name_of_row(column.rows) {
  std::unordered_map<std::string_view, std::uint32_t> numbers;
  const auto number_of = [&](std::string_view name) {
    const auto [entry, is_new] = numbers.try_emplace(name, names.size());
    if (is_new) names.push_back(name);
    return entry->second;
  };
  struct Remembered {
    ShortName name;
    std::uint32_t number = 0;
  };
  std::array<Remembered, 256> recent{};
  const char* values = column.values.data();
  const auto* offset = column.offsets.as<std::int32_t>();
  for (std::uint32_t& number : name_of_row) {
    const std::string_view name(values + offset[0], values + offset[1]);
    ++offset;
    if (name.size() > ShortName::kLongest) {
      number = number_of(name);
      continue;
    }
    const ShortName key(name);
    Remembered& slot = recent[key.slot()];
    if (slot.name != key) [[unlikely]] {
      slot = {key, number_of(name)};
    }
    number = slot.number;
  }
}

std::vector<RowList> Routes::rows() const {
  std::vector<RowList> lists(names.size());
  for (RowList& list : lists) list.reserve(2 * name_of_row.size() / lists.size());
  for (std::uint32_t row = 0; row < name_of_row.size(); ++row) {
    lists[name_of_row[row]].push_back(row);
  }
  return lists;
}

std::optional<std::string> fault_in_file_name(std::string_view name) {
  const auto holds = [&](std::string_view part) {
    return name.find(part) != std::string_view::npos;
  };
  if (name.empty()) return "is not a file name";
  if (holds("/") || holds("..")) return "holds / or .., and a file must lie in the target folder";
  if (is_hidden(name)) return "begins with _ or ., so readers of the folder would skip it";
  if (holds({"\0", 1})) return "holds a zero byte, which a file name cannot";
  if (name.size() > kLongestName) return "is longer than the 255 bytes of a file name";
  return std::nullopt;
}

}  // namespace dray::files
