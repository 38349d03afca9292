#include <gtest/gtest.h>

#include <atomic>
#include <numeric>
#include <stdexcept>
#include <thread>

#include "dray/workers.h"
#include "engine/read_ahead.h"

namespace dray {
namespace {

void dawdle(std::uint64_t seed) {
  std::this_thread::sleep_for(std::chrono::microseconds(seed * 7919 % 200));
}

std::vector<std::uint64_t> count_to(std::size_t count) {
  std::vector<std::uint64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// Units of five parcels, numbered through by `rows_read`, each of 800 bytes.
Units numbered_units(std::uint64_t units, std::atomic<std::uint64_t>& made, std::uint64_t failing) {
  return [units, &made, failing, next = std::uint64_t{0}]() mutable -> std::optional<Unit> {
    if (next == units) return std::nullopt;
    const std::uint64_t first = 5 * next++;
    return Unit{[first, &made, failing, number = first]() mutable -> std::optional<Parcel> {
      if (number == first + 5) return std::nullopt;
      if (number == failing) throw std::runtime_error("failed");
      dawdle(number);
      ++made;
      return Parcel{.batch = {.places = std::vector<Place>(100)}, .rows_read = number++};
    }};
  };
}

TEST(ReadAhead, KeepsOrderAndStaysWithinItsBytes) {
  constexpr std::size_t kThreads = 4;
  std::atomic<std::uint64_t> made = 0;
  ReadAhead parcels(numbered_units(100, made, 1000), kThreads, 1600);
  std::vector<std::uint64_t> seen;
  while (const std::optional<Parcel> parcel = parcels.next()) {
    seen.push_back(parcel->rows_read);
    dawdle(seen.size());
    EXPECT_LE(made - seen.size(), 2 + kThreads + 1);
  }
  EXPECT_EQ(seen, count_to(500));
}

TEST(ReadAhead, GivesAllThatCameBeforeAFailure) {
  std::atomic<std::uint64_t> made = 0;
  ReadAhead parcels(numbered_units(100, made, 42), 4, 1 << 20);
  std::vector<std::uint64_t> seen;
  const auto read_all = [&] {
    while (const std::optional<Parcel> parcel = parcels.next()) seen.push_back(parcel->rows_read);
  };
  EXPECT_THROW(read_all(), std::runtime_error);
  EXPECT_EQ(seen, count_to(42));
}

TEST(ReadAhead, StopsWhenAbandoned) {
  std::atomic<std::uint64_t> made = 0;
  ASSERT_TRUE(ReadAhead(numbered_units(1'000'000, made, ~0ULL), 4, 1 << 20).next());
  EXPECT_LT(made, 100);
}

TEST(Workers, FinishInOrderUpToAFailure) {
  std::vector<std::uint64_t> finished;
  const auto submit_all = [&] {
    Workers workers(4, 6);
    for (std::uint64_t i = 0; i < 300; ++i) {
      workers.submit([&finished, i]() -> Workers::Step {
        dawdle(i);
        if (i == 200) throw std::runtime_error("failed");
        return [&finished, i] { finished.push_back(i); };
      });
      EXPECT_LE(i + 1 - finished.size(), 6);
    }
    workers.drain();
  };
  EXPECT_THROW(submit_all(), std::runtime_error);
  EXPECT_EQ(finished, count_to(200));
}

}  // namespace
}  // namespace dray
