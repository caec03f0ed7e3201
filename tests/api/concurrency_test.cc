// Eight threads on one function. Run it with --config=tsan too.

#include <latch>
#include <thread>

#include "tests/support/support.h"

// MLIR publishes a new table by an atomic exchange, which TSan cannot see in a prebuilt library.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const char* __tsan_default_suppressions() {
  return "race:mlir::StorageUniquer::getParametricStorageTypeImpl";
}

namespace {

using testing::Each;
using tg::Tensor;
using X = const Tensor&;
using Numbers = std::vector<double>;

// What `work` gives on each of eight threads that start together.
template <typename Work>
std::array<Numbers, 8> on_eight_threads(Work work) {
  std::array<Numbers, 8> results;
  std::latch start(results.size());
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (Numbers& result : results) {
      threads.emplace_back([&] {
        start.arrive_and_wait();
        for (int i = 0; i < 20; ++i) result = work();
      });
    }
  }
  return results;
}

Tensor softmax_loss(X w, X x) {
  const Tensor scores = tg::matmul(x, w);
  return tg::sum(tg::log(tg::sum(tg::exp(scores - tg::mean(scores, 0)), 1)));
}

TEST(Threads, CompileAndCallOneFunction) {
  const Tensor w = uniform({40, 64}, -1, 1, 1);
  const Tensor x = uniform({2000, 40}, -1, 1, 2);
  const auto f = tg::jit(tg::grad(softmax_loss), {.threads = 3});
  const auto results = on_eight_threads([&] { return f(w, x).to_vector(); });
  EXPECT_THAT(results, Each(f(w, x).to_vector()));
  EXPECT_TRUE(
      close(f(w, x), tg::jit(tg::grad(softmax_loss), {.target = tg::Target::reference})(w, x)));
}

TEST(Threads, RunOneExecutableThatSortsAndFactors) {
  const Tensor a = uniform({16, 48, 48}, -1, 1, 3);
  const auto f = tg::jit([](X a) { return tg::sort(tg::flatten(tg::qr(a).r)); }, {.threads = 2});
  const tg::Executable executable = f.compile(a);
  const auto results = on_eight_threads([&] {
    Numbers sorted(a.size());
    executable.run({a.data<double>()}, {sorted});
    return sorted;
  });
  EXPECT_THAT(results, Each(f(a).to_vector()));
}

TEST(Threads, ComputeAtOnceThroughOneCache) {
  const Tensor x = uniform({300, 300}, -1, 1, 4);
  const auto work = [&] { return tg::sum(tg::tanh(x), 0).to_vector(); };
  const auto results = on_eight_threads(work);
  EXPECT_THAT(results, Each(work()));
}

}  // namespace
