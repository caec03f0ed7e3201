#include "runtime/cpu/sort.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <random>
#include <vector>

namespace tangram::runtime {
namespace {

using Keys = std::vector<int64_t>;

void expect_stable_order(const Keys& keys, const SortJob& job) {
  Keys order(job.rows * job.count);
  std::vector<std::byte> scratch(scratch_bytes(job));
  const void* const operand = keys.data();
  void* const result = order.data();
  tangram_argsort(&job, &operand, &result, scratch.data());
  for (int64_t row = 0; row < job.rows; ++row) {
    Keys expected(job.length);
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::stable_sort(expected, {}, [&](int64_t i) { return keys[row * job.length + i]; });
    ASSERT_TRUE(
        std::equal(expected.begin(), expected.begin() + job.count, order.begin() + row * job.count))
        << job.length << " keys, row " << row;
  }
}

TEST(Sort, IsStableForEverySpreadOfKeys) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  const std::vector<std::function<int64_t()>> spreads = {
      [&] { return static_cast<int64_t>(random()); },
      [&] { return static_cast<int32_t>(random()); },
      [&] { return static_cast<int64_t>(random() % 3) - 1; },
      [&] { return 7; },
      [&] { return random() % 2 == 0 ? INT64_MIN : INT64_MAX; },
      // A few outliers leave all others with the same leading bits, at several scales.
      [&] { return static_cast<int64_t>(random() >> (random() % 100 == 0 ? 0 : 50)); },
      [&] { return static_cast<int64_t>(random() >> random() % 64); },
      [&] { return std::bit_cast<int64_t>(std::exponential_distribution<>()(random)); },
  };
  for (const auto& draw : spreads) {
    for (const int64_t length : {1, 2, 40, 41, 64, 65, 1000, 4097}) {
      Keys keys(3 * length);
      std::ranges::generate(keys, draw);
      expect_stable_order(keys, {3, length, length, 3, 2});
      expect_stable_order(keys, {3, length, length / 2 + length % 2, 2, 2});
    }
    Keys long_row(70'001);
    std::ranges::generate(long_row, draw);
    expect_stable_order(long_row, {1, std::ssize(long_row), std::ssize(long_row), 1, 3});
  }
}

}  // namespace
}  // namespace tangram::runtime
