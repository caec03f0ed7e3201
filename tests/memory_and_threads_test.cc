#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <random>

#include "compiler/passes/arena.h"
#include "runtime/thread_pool.h"

namespace tangram {
namespace {

using passes::Lifetime;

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
  EXPECT_EQ(passes::plan_arena({{{640, 0, 0}, {640, 0, 1}, {1280, 2, 2}}}).bytes, 1280);
}

TEST(ThreadPool, RunsEachBlockOnceAndEachWorkerAlone) {
  struct Job {
    std::array<int, 37> runs = {};
    std::array<std::atomic<int>, 4> busy = {};
    int64_t threads;
  };
  for (int round = 0; round < 2000; ++round) {
    Job job{.threads = 1 + round % 4};
    const runtime::Task task = [](void* context, int64_t block, int64_t worker) {
      Job& own = *static_cast<Job*>(context);
      ASSERT_LT(worker, own.threads);
      EXPECT_EQ(++own.busy[worker], 1);
      ++own.runs[block];
      --own.busy[worker];
    };
    runtime::parallel_for(task, &job, std::ssize(job.runs), job.threads);
    ASSERT_THAT(job.runs, testing::Each(1));
  }
}

}  // namespace
}  // namespace tangram
