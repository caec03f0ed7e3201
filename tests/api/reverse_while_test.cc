// Reverse mode through while loops: within a block of iterations, across blocks, and past the
// checkpoints that can be kept at once.

#include <cmath>
#include <optional>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;
using Bound = std::optional<int64_t>;

// It neither forgets its start nor repeats itself, so a state from a wrong iteration shows.
// With a number as its end it is a scan, and with a tensor a while loop.
template <typename End>
Tensor drift(X x, const End& end, Bound bound = std::nullopt) {
  const auto step = [&](X i, X y) {
    return y + 1e-3 * tg::sin(x * y + 0.1 * tg::convert(i, DType::f64));
  };
  return tg::sum(tg::square(tg::for_loop(0, end, step, x, {.max_trips = bound})));
}

auto as_scan(int trips) {
  return [=](X x) { return drift(x, trips); };
}
auto as_while(int trips, Bound bound = std::nullopt) {
  return [=](X x) { return drift(x, tensor(trips), bound); };
}

Tensor power(X x, X n) {
  return tg::for_loop(0, n, [&](X, X y) { return y * x; }, tg::ones_like(x));
}

template <typename F, typename... Args>
int64_t workspace_of(const F& f, const Args&... args) {
  return tg::jit(f, {.threads = 1}).compile(args...).workspace_bytes();
}

TEST(ReverseWhile, HasTheGradientOfTheScanAtAnyTripCount) {
  const Tensor x = tensor({0.5, 1.5});
  const auto slope = tg::grad([](X at, X n) { return drift(at, n); });
  for (int trips : {-3, 0, 1, 31, 32, 33, 64, 65, 1056, 1057, 2500}) {
    EXPECT_TRUE(close(on_both_targets(slope, x, tensor(trips)), tg::grad(as_scan(trips))(x)))
        << trips;
  }
  EXPECT_TRUE(close(tg::jit(slope)(x, tensor(300'001)), tg::grad(as_scan(300'001))(x)));
}

TEST(ReverseWhile, HasThatGradientWithinAnyBound) {
  const Tensor x = tensor({0.5, 1.5});
  const auto expect_within = [&](int bound, int trips) {
    EXPECT_GIVES(tg::grad(as_while(trips, bound))(x), tg::grad(as_scan(trips))(x)) << trips;
  };
  for (int bound : {0, 1, 64, 65, 200, 1057}) expect_within(bound, bound);
  expect_within(200, 3);
  expect_within(2'000'000'000, 40);
  for (int bound : {0, 64, 200, 1100})
    EXPECT_REFUSED(compiled(tg::grad(as_while(bound + 1, bound)))(x), "needs more than the");
}

TEST(ReverseWhile, KeepsFewCheckpointsOfALargeCarry) {
  const Tensor x = uniform({20'000}, 1, 1.001, 1);
  const auto slope = tg::grad([](X at, X n) { return tg::sum(power(at, n)); });
  for (int n : {2, 90, 700})
    EXPECT_TRUE(close(tg::jit(slope)(x, tensor(n)), n * tg::pow(x, n - 1))) << n;
  EXPECT_LT(workspace_of(slope, x, tensor(0)), 24 * 160'000);
}

TEST(ReverseWhile, TakesNoMemoryForItsBound) {
  const Tensor x = tensor({0.5, 1.5});
  const int64_t unbounded = workspace_of(tg::grad(as_while(5)), x);
  EXPECT_LT(unbounded, 8192);
  EXPECT_LT(workspace_of(tg::grad(as_while(5, int64_t{1} << 43)), x), unbounded + 1024);
}

TEST(ReverseWhile, RepeatsEachIterationAFewTimes) {
  static int64_t calls = 0;
  tg::register_function("counted_sin", [](const tg::Frame& frame) {
    ++calls;
    frame.output<double>(0)[0] = std::sin(frame.input<double>(0)[0]);
  });
  const auto sine = tg::custom_jvp([](X y) { return tg::custom_call("counted_sin", y)(y); },
                                   [](X y, X, X dy) { return tg::cos(y) * dy; });
  for (const Bound bound : {Bound(), Bound(1'000'000'000)}) {
    const auto slope = tg::jit(tg::value_and_grad([&](X x, X n) {
      return tg::for_loop(0, n, [&](X, X y) { return sine(y); }, x, {.max_trips = bound});
    }));
    for (const auto& [trips, passes] :
         {std::pair(0, 0), {7, 2}, {32, 2}, {1056, 3}, {17'952, 4}, {209'440, 5}}) {
      calls = 0;
      slope(tensor(1.0), tensor(trips));
      EXPECT_GE(calls, trips);
      EXPECT_LE(calls, passes * trips);
    }
  }
}

TEST(ReverseWhile, HasDerivativesOfHigherOrders) {
  const Tensor x = tensor(1.001);
  const auto third = tg::jit(tg::grad(tg::grad(tg::grad(power))));
  for (int n : {0, 3, 70, 1100})
    EXPECT_TRUE(close(third(x, tensor(n)), 1.0 * n * (n - 1) * (n - 2) * tg::pow(x, n - 3))) << n;
  const Tensor at = tensor({0.5, 1.5});
  const Tensor along = tensor({1.0, -2.0});
  const Tensor hessian = tg::hessian(as_scan(70))(at);
  for (const Bound bound : {Bound(), Bound(100)}) {
    const auto f = as_while(70, bound);
    EXPECT_GIVES(tg::hessian(f)(at), hessian);
    EXPECT_GIVES(tg::jacrev(tg::grad(f))(at), hessian);
    EXPECT_GIVES(tg::grad([&](X y) { return tg::jvp(f, y, along).second; })(at),
                 tg::matmul(hessian, along));
  }
  EXPECT_TRUE(close(tg::jacrev(tg::grad(as_while(1100)))(at), tg::hessian(as_scan(1100))(at)));
}

TEST(ReverseWhile, GoesThroughABatchWhoseLoopsDiffer) {
  const Tensor x = tensor({1.5, 1.01, 0.99, 1.001, 2.0});
  const Tensor trips = tensor({0, 33, 100, 1200, 1});
  const Tensor n = tg::convert(trips, DType::f64);
  const Tensor slopes = n * tg::pow(x, n - 1);
  EXPECT_GIVES(tg::vmap(tg::grad(power))(x, trips), slopes);
  EXPECT_GIVES(tg::grad([&](X y) { return tg::sum(tg::vmap(power)(y, trips)); })(x), slopes);
  EXPECT_GIVES(tg::grad([&](X y) { return tg::sum(tg::vmap(tg::grad(power))(y, trips)); })(x),
               n * (n - 1) * tg::pow(x, n - 2));
}

TEST(ReverseWhile, GoesThroughNestedLoops) {
  // The inner loop makes i iterations, so this is x to the power of 0 + 1 + … + 39.
  const auto f = [](X x) {
    return tg::for_loop(0, tensor(40), [&](X i, X y) { return y * power(x, i); }, tg::ones({}));
  };
  const Tensor x = tensor(1.001);
  EXPECT_GIVES(tg::grad(f)(x), 780 * tg::pow(x, 779));
  EXPECT_GIVES(tg::grad(tg::grad(f))(x), 780 * 779 * tg::pow(x, 778));
}

Tensor nested(X x, int depth) {
  if (depth == 0) return tg::sin(x);
  return tg::while_loop([](X y) { return y > 0.5; }, [&](X y) { return nested(y, depth - 1) / 2; },
                        x);
}

TEST(ReverseWhile, OfNestedLoopsGrowsWithTheSquareOfTheirDepth) {
  const auto lines = [](int depth) {
    tg::save(scratch_file("nest.mlir"), tg::grad([&](X x) { return nested(x, depth); }),
             tensor(1.0));
    return std::ranges::count(contents_of(scratch_file("nest.mlir")), '\n');
  };
  EXPECT_LT(lines(12), 4 * lines(6));
}

TEST(ReverseWhile, TakesNothingFromAnIterationThatIsNotMade) {
  // One more iteration would take the root of a negative number.
  const auto f = [](X x) {
    using Pair = std::pair<Tensor, Tensor>;
    const auto step = [](const Pair& now) {
      return Pair(now.first - 1, now.second + tg::sqrt(now.first));
    };
    return tg::while_loop([](const Pair& now) { return now.first > 0; }, step,
                          Pair(x, tg::zeros_like(x)))
        .second;
  };
  const Tensor x = tensor({-1.0, 0.25, 31.25, 40.25});
  const Tensor slopes = tg::map(
      [](X own) {
        const Tensor terms = own - tg::arange(41);
        return tg::sum(tg::select(terms > 0, 0.5 / tg::sqrt(terms), 0));
      },
      x);
  EXPECT_GIVES(tg::grad(f)(x[3]), slopes[3]);
  EXPECT_GIVES(tg::vmap(tg::grad(f))(x), slopes);
  EXPECT_GIVES(tg::grad([&](X y) { return tg::sum(tg::vmap(f)(y)); })(x), slopes);
}

TEST(ReverseWhile, CarriesComplexNumbersIntegersAndBools) {
  const auto f = [](X z, const auto& end) {
    using State = std::tuple<Tensor, Tensor, Tensor>;
    const auto step = [&](X, const State& now) {
      const auto& [y, count, flips] = now;
      return State(tg::select(flips, tg::conj(y), y) * z + tg::convert(count, DType::f64),
                   (count * 3 + 1) % 7, ~flips);
    };
    return tg::real(std::get<0>(tg::for_loop(0, end, step, State(z, tensor(1), tensor(true)))));
  };
  const Tensor z = tg::complex(tensor(0.6), tensor(0.8));
  EXPECT_GIVES(tg::grad([&](X y) { return f(y, tensor(100)); })(z),
               tg::grad([&](X y) { return f(y, 100); })(z));
}

TEST(ReverseWhile, IndexesInPlace) {
  const auto f = [](X x, const auto& end) {
    const auto step = [&](X i, X y) {
      const Tensor at = i % (x.size() - 1);
      return tg::scatter(y, at + 1, tg::sin(y[at] + y[at + 1]) * x[at]);
    };
    return tg::sum(tg::square(tg::for_loop(0, end, step, x)));
  };
  const Tensor x = uniform({300}, 0.2, 0.4, 1);
  const auto slope = tg::grad([&](X y) { return f(y, tensor(500)); });
  EXPECT_GIVES(slope(x), tg::grad([&](X y) { return f(y, 500); })(x));
  // Checkpoints of the carry, but no copy of it for each iteration of a block.
  EXPECT_LT(workspace_of(slope, tg::ones({100'000})), 16 * 800'000);
}

TEST(ReverseWhile, TakesSymbolicExtents) {
  const auto slope = tg::trace_once(tg::grad(as_while(100)), tg::placeholder({"n"}));
  for (int64_t size : {0, 1, 5}) {
    const Tensor x = uniform({size}, 0.5, 1.5, 1);
    EXPECT_GIVES(slope(x), tg::grad(as_scan(100))(x));
  }
}

TEST(ReverseWhile, PrintsEachIterationOnce) {
  const auto f = [](X x) {
    const auto step = [&](X i, X y) {
      tg::debug_print("{}", i);
      return y * x;
    };
    return tg::for_loop(0, tensor(70), step, x);
  };
  std::string lines;
  for (int i = 0; i < 70; ++i) lines += std::to_string(i) + "\n";
  for (const tg::Target target : {tg::Target::cpu, tg::Target::reference}) {
    testing::internal::CaptureStderr();
    tg::jit(tg::grad(tg::grad(f)), {.target = target})(tensor(1.0));
    EXPECT_EQ(testing::internal::GetCapturedStderr(), lines);
  }
}

TEST(ReverseWhile, TransposesALinearLoop) {
  using Pair = std::pair<Tensor, Tensor>;
  const auto transposed = [](int64_t terms, Bound bound) {
    const auto f = [=](X x) {
      const auto step = [&](const Pair& now) {
        return Pair(now.first - 1, now.second + now.first * x);
      };
      return tg::while_loop([](const Pair& now) { return now.first > 0; }, step,
                            Pair(tensor(terms), tg::zeros({})), {.max_trips = bound})
          .second;
    };
    return tg::linear_transpose(f, tensor(0.0))(tensor(1.0));
  };
  EXPECT_GIVES(transposed(100, std::nullopt), tensor(5050.0));
  EXPECT_GIVES(transposed(-100, std::nullopt), tensor(0.0));
  EXPECT_REFUSED(transposed(6, 5), "more than the 5 iterations");

  const auto counts_up = [](X x) {
    return tg::for_loop(0, tensor(101), [&](X i, X total) { return total + i * x; }, tg::zeros({}));
  };
  EXPECT_GIVES(tg::linear_transpose(counts_up, tensor(0.0))(tensor(1.0)), tensor(5050.0));
}

}  // namespace
