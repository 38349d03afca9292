#include "engine/shuffle/shuffle.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <random>

#include "dray/values.h"
#include "engine/parcel.h"
#include "engine/shuffle/sort_key.h"

namespace dray {
namespace {

struct Row {
  std::optional<std::string> word;
  std::int64_t number = 0;
  Place place = 0;

  bool operator==(const Row&) const = default;
};

Schema row_schema() {
  return {{"word", {.kind = Kind::binary}}, {"number", {.kind = Kind::int64}}};
}

Batch batch_of(std::span<const Row> rows) {
  ColumnBuilder words(row_schema()[0].type);
  ColumnBuilder numbers(row_schema()[1].type);
  Batch batch;
  for (const Row& row : rows) {
    row.word ? words.append_bytes(*row.word) : words.append_null();
    numbers.append_value(row.number);
    batch.places.push_back(row.place);
  }
  batch.columns = {words.finish(), numbers.finish()};
  return batch;
}

void append_rows(const Batch& batch, std::vector<Row>& rows) {
  for (std::size_t i = 0; i < batch.rows(); ++i) {
    Row& row =
        rows.emplace_back(std::nullopt, batch.columns[1].value<std::int64_t>(i), batch.places[i]);
    if (!batch.columns[0].is_null(i)) row.word = batch.columns[0].text(i);
  }
}

// Few distinct bytes, so that keys repeat, begin one another, and hold the bytes that are escaped.
std::vector<Row> random_rows(std::size_t count, unsigned seed) {
  std::mt19937_64 random(seed);
  std::vector<Row> rows(count);
  for (std::size_t i = 0; i < count; ++i) {
    rows[i] = {std::string(random() % 9 == 0 ? 300 : 0, 'x'),
               static_cast<std::int64_t>(random()) >> (random() % 64), i};
    std::string word = rows[i].word.value_or("");
    for (auto size = random() % 5; size > 0; --size) word += "\0\1a\xFF"[random() % 4];
    rows[i].word = random() % 20 == 0 ? std::nullopt : std::optional(word);
  }
  return rows;
}

ShuffleRules sorted_by(const std::vector<SortColumn>& keys) {
  return {row_schema(), [keys](const Batch& batch) { return sort_key(batch, keys); }};
}

void add_rows(Shuffle& shuffle, std::span<const Row> rows) {
  for (std::size_t i = 0; i < rows.size(); i += 50) {
    shuffle.add(batch_of(rows.subspan(i, std::min<std::size_t>(50, rows.size() - i))));
  }
  shuffle.sort();
}

std::vector<Row> rows_from(Shuffle& shuffle) {
  std::vector<Row> rows;
  while (const auto block = shuffle.next()) append_rows(shuffle.decode(*block), rows);
  return rows;
}

auto word_with_nulls_last(const Row& row) { return std::pair(!row.word, row.word); }

class ShuffleIn : public testing::TestWithParam<std::size_t> {
 protected:
  static Settings settings() { return {.threads = 3, .memory = GetParam(), .batch_bytes = 2000}; }
};

// Several merge passes, one pass from disk, and none.
INSTANTIATE_TEST_SUITE_P(Memory, ShuffleIn, testing::Values(8 << 10, 512 << 10, 64 << 20));

TEST_P(ShuffleIn, SortsLikeAStableSort) {
  std::vector<Row> rows = random_rows(20000, 1);
  Shuffle shuffle(sorted_by({{0}}), settings());
  add_rows(shuffle, rows);
  std::ranges::stable_sort(rows, {}, word_with_nulls_last);
  EXPECT_TRUE(rows_from(shuffle) == rows);
}

TEST_P(ShuffleIn, SortsDescendingAndReversed) {
  std::vector<Row> rows = random_rows(20000, 2);
  ShuffleRules rules = sorted_by({{0, true, true}, {1, true}});
  rules.reversed = true;
  Shuffle shuffle(rules, settings());
  add_rows(shuffle, rows);
  std::ranges::sort(rows, std::greater{}, [](const Row& row) {
    return std::tuple(word_with_nulls_last(row), row.number, row.place);
  });
  EXPECT_TRUE(rows_from(shuffle) == rows);
}

TEST_P(ShuffleIn, MarksEveryRepeatOfAKey) {
  const std::vector<Row> rows = random_rows(5000, 3);
  Shuffle shuffle(sorted_by({{0}}), settings());
  add_rows(shuffle, rows);
  std::vector<Row> firsts;
  while (const auto block = shuffle.next()) {
    append_rows(take(shuffle.decode(*block), all_but(block->repeats(), block->rows)), firsts);
  }
  std::vector<Row> expected = rows;
  std::ranges::stable_sort(expected, {}, word_with_nulls_last);
  expected.erase(std::ranges::unique(expected, {}, &Row::word).begin(), expected.end());
  EXPECT_TRUE(firsts == expected);
}

TEST_P(ShuffleIn, ShipsPartitionsToOtherShuffles) {
  const std::vector<Row> rows = random_rows(9000, 4);
  const auto partition_of = [](std::string_view key) {
    return static_cast<std::uint16_t>(key.size() % 3 * 300);
  };
  std::map<std::uint16_t, std::vector<std::string>> shipped;
  // The later task's blocks arrive first.
  for (const std::size_t task : {1, 0}) {
    ShuffleRules rules = sorted_by({{0}});
    rules.partition = partition_of;
    rules.first_position = task << kRecordBits;
    Shuffle mapper(rules, settings());
    add_rows(mapper, std::span(rows).subspan(task * 4500, 4500));
    while (const auto block = mapper.next()) {
      shipped[block->partition].emplace_back(block->records.view());
    }
  }
  ASSERT_EQ(shipped.size(), 3);
  for (const auto& [partition, blocks] : shipped) {
    Shuffle reducer(sorted_by({{0}}), settings());
    for (const std::string& bytes : blocks) reducer.add(Buffer::copy_of(bytes));
    reducer.sort();
    const Column keys = sort_key(batch_of(rows), std::array{SortColumn{0}});
    std::vector<Row> expected;
    std::ranges::copy_if(rows, std::back_inserter(expected), [&](const Row& row) {
      return partition_of(keys.text(row.place)) == partition;
    });
    std::ranges::stable_sort(expected, {}, word_with_nulls_last);
    EXPECT_TRUE(rows_from(reducer) == expected);
  }
}

TEST_P(ShuffleIn, CombinesRowsOfOneKey) {
  std::vector<Row> rows(20000);
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = {std::to_string(i % 3), 1};
  ShuffleRules rules = sorted_by({{0}});
  rules.combiner = [] {
    return [](const Batch& batch) {
      std::vector<Row> sorted;
      append_rows(batch, sorted);
      std::vector<Row> sums;
      for (const Row& row : sorted) {
        if (sums.empty() || sums.back().word != row.word) sums.push_back({row.word});
        sums.back().number += row.number;
      }
      return batch_of(sums);
    };
  };
  Shuffle shuffle(rules, settings());
  add_rows(shuffle, rows);
  std::map<std::optional<std::string>, std::int64_t> totals;
  const std::vector<Row> combined = rows_from(shuffle);
  for (const Row& row : combined) totals[row.word] += row.number;
  EXPECT_EQ(totals, (decltype(totals){{"0", 6667}, {"1", 6667}, {"2", 6666}}));
  EXPECT_TRUE(std::ranges::is_sorted(combined, {}, &Row::word));
  // In the least memory a block holds one row, and there is nothing to combine.
  EXPECT_EQ(combined.size() < rows.size() / 2, GetParam() > (8 << 10));
}

TEST(SortKey, OrdersFloatsAsSqlDoes) {
  const double infinity = std::numeric_limits<double>::infinity();
  ColumnBuilder builder({.kind = Kind::float64});
  for (const double value :
       {-infinity, -1.5, -5e-324, -0.0, 0.0, 5e-324, 2.0, infinity, std::nan(""), -std::nan("")}) {
    builder.append_value(value);
  }
  const Batch batch{{builder.finish()}, std::vector<Place>(10)};
  const Column keys = sort_key(batch, std::array{SortColumn{0}});
  std::string relations;
  for (std::size_t i = 1; i < keys.rows; ++i) {
    const int order = keys.text(i - 1).compare(keys.text(i));
    relations += "<=>"[1 + static_cast<int>(order > 0) - static_cast<int>(order < 0)];
  }
  EXPECT_EQ(relations, "<<<=<<<<=");
}

TEST(Records, KeepNestedValues) {
  const Type record{.kind = Kind::record, .children = row_schema()};
  const Type list{.kind = Kind::list, .children = {{"element", record}}};
  ColumnBuilder builder(list);
  builder.child(0).child(0).append_bytes("a");
  builder.child(0).child(1).append_null();
  builder.child(0).end_nested();
  builder.child(0).append_null();
  builder.end_nested();
  builder.append_null();
  builder.end_nested();
  const Batch batch{{builder.finish()}, {0, 1, 2}};
  const Batch back = decode_records(encode_records(batch, 1, {sort_key(batch, {})}), {{"l", list}});
  EXPECT_EQ(to_json(back.columns[0]).values.view(), R"([{"word":"a","number":null},null]null[])");
}

}  // namespace
}  // namespace dray
