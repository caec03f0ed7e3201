#include <gtest/gtest.h>

#include <random>

#include "compiler/loop_ir/arena.h"

namespace tangram::loop_ir {
namespace {

TEST(Arena, KeepsApartWhatLivesTogether) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::uniform_int_distribution<int64_t> any(1, 5000);
  std::vector<Lifetime> all(300);
  for (Lifetime& lifetime : all) {
    const int64_t first = any(random) % 100;
    lifetime = {any(random), first, first + any(random) % 10};
  }
  const auto [offsets, bytes] = plan_arena(all);
  for (size_t i = 0; i < all.size(); ++i) {
    EXPECT_LE(offsets[i] + all[i].bytes, bytes);
    for (size_t j = 0; j < i; ++j) {
      if (all[i].last < all[j].first || all[j].last < all[i].first) continue;
      EXPECT_TRUE(offsets[i] + all[i].bytes <= offsets[j] ||
                  offsets[j] + all[j].bytes <= offsets[i]);
    }
  }
}

TEST(Arena, ReusesNeighbouringGapsAsOne) {
  EXPECT_EQ(plan_arena({{{640, 0, 0}, {640, 0, 1}, {1280, 2, 2}}}).bytes, 1280);
}

}  // namespace
}  // namespace tangram::loop_ir
