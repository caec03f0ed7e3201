// What the tests on random graphs share.

#ifndef TESTS_SUPPORT_RANDOM_SUPPORT_H_
#define TESTS_SUPPORT_RANDOM_SUPPORT_H_

#include <gtest/gtest.h>

#include <cstdint>
#include <iterator>
#include <random>
#include <vector>

#include "compiler/driver/executable.h"
#include "runtime/array.h"

namespace tangram {

// A generator's seeded choices.
class Dice {
 protected:
  explicit Dice(int seed) : random_(seed) {}

  // Both ends are included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }
  template <typename Range>
  Range::value_type one_of(const Range& range) {
    return range[between(0, std::ssize(range) - 1)];
  }

  std::mt19937_64 random_;
};

// Within 1e-9 of each result's largest magnitude, or of 1.
testing::AssertionResult agree(const std::vector<Array>& actual,
                               const std::vector<Array>& expected);

// On the CPU with `choices`, or on the GPU: see target.h.
std::vector<Array> run_compiled(ir::Function function, TargetChoices choices,
                                const std::vector<Array>& arguments);

// Along a new first axis.
Array stacked(const Array& first, const Array& second);

// TANGRAM_RANDOM_PROGRAMS, if that is set.
int program_count(int usual);

}  // namespace tangram

#endif  // TESTS_SUPPORT_RANDOM_SUPPORT_H_
