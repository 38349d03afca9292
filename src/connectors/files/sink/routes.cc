#include "connectors/files/sink/routes.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "connectors/files/paths.h"

namespace dray::files {
namespace {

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

Routes::Routes(std::span<const Column> columns) : Routes(columns.front()) {
  for (const Column& column : columns.subspan(1)) divide(Routes(column));
}

Routes::Routes(const Column& column) : route_of_row(column.rows) {
  std::unordered_map<std::string_view, std::uint32_t> numbers;
  const auto number_of = [&](std::string_view name, const std::uint32_t& of_row) {
    const auto [entry, is_new] = numbers.try_emplace(name, first_rows.size());
    if (is_new) first_rows.push_back(static_cast<std::uint32_t>(&of_row - route_of_row.data()));
    return entry->second;
  };
  struct Remembered {
    ShortName name;
    std::uint32_t number = 0;
  };
  std::array<Remembered, 256> recent{};
  const char* values = column.values.data();
  const auto* offset = column.offsets.as<std::int32_t>();
  for (std::uint32_t& number : route_of_row) {
    const std::string_view name(values + offset[0], values + offset[1]);
    ++offset;
    if (name.size() > ShortName::kLongest) {
      number = number_of(name, number);
      continue;
    }
    const ShortName key(name);
    Remembered& slot = recent[key.slot()];
    if (slot.name != key) [[unlikely]] {
      slot = {key, number_of(name, number)};
    }
    number = slot.number;
  }
}

void Routes::divide(const Routes& finer) {
  std::unordered_map<std::uint64_t, std::uint32_t> numbers;
  first_rows.clear();
  for (std::uint32_t row = 0; row < route_of_row.size(); ++row) {
    const std::uint64_t both = std::uint64_t{route_of_row[row]} << 32 | finer.route_of_row[row];
    const auto [entry, is_new] = numbers.try_emplace(both, first_rows.size());
    if (is_new) first_rows.push_back(row);
    route_of_row[row] = entry->second;
  }
}

std::vector<RowList> Routes::rows() const {
  std::vector<RowList> lists(first_rows.size());
  for (RowList& list : lists) list.reserve(2 * route_of_row.size() / lists.size());
  for (std::uint32_t row = 0; row < route_of_row.size(); ++row) {
    lists[route_of_row[row]].push_back(row);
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
