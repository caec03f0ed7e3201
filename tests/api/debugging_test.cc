#include <cmath>
#include <functional>

#include "tests/support/support.h"

namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;

template <typename F>
std::string complaint(F f, X x) {
  return error_of([&] { tg::jit(f, {.target = compiled_target(), .debug_nans = true})(x); });
}

auto on_line(int line) { return HasSubstr("debugging_test.cc:" + std::to_string(line) + ":"); }

TEST(DebugNans, NamesTheOpAndItsLine) {
  const auto f = [](X x) { return tg::sum(tg::exp(tg::log(x - 2))); };
  EXPECT_THAT(complaint(f, tensor({{3., 4.}, {1., 0.}})),
              AllOf(on_line(__LINE__ - 2),
                    HasSubstr("tg.log makes a NaN from -1, in f64[2, 2] at [1, 0]")));
  EXPECT_EQ(complaint(f, tensor(3.)), "(no error)");
  EXPECT_THAT(complaint(f, tensor({3., std::nan("")})),
              HasSubstr("argument 0 (arg0) has a NaN, in f64[2] at [1]"));
}

TEST(DebugNans, PassesOverThoseThatAreDiscarded) {
  const auto f = [](X x) { return tg::select(x > 0, tg::log(x), tg::sqrt(x + 2)); };
  EXPECT_EQ(complaint(f, tensor({-1., 1.})), "(no error)");
  EXPECT_THAT(complaint(f, tensor({-1., -3.})), HasSubstr("tg.sqrt makes a NaN from -1"));
}

TEST(DebugNans, TellsTheNansOfOneTensorApart) {
  // The first element is spoilt by log, and the second by sqrt.
  const auto both = [](X x) { return tg::sqrt(tg::log(x)); };
  const std::vector<std::function<Tensor(X)>> keeping_the_second = {
      [&](X x) { return tg::select(x > 0, both(x), 0); },
      [&](X x) { return tg::reverse(both(x), 0)[0]; },
      [&](X x) { return both(x)[tensor({1})]; },
      [&](X x) { return tg::sum(tg::scatter(both(x), 0, tensor(1.))); },
      [&](X x) { return tg::sum(tg::broadcast_to(both(x), {3, 2}), 0)[1]; },
      [&](X x) { return tg::scan([](X, X y) { return std::pair(y, y); }, x[0], both(x)).first; },
      [&](X x) {
        return tg::scan([&](X c, X y) { return std::pair(c, both(y)); }, x, x).second[1];
      },
  };
  for (const auto& f : keeping_the_second)
    EXPECT_THAT(complaint(f, tensor({-1., 0.5})), HasSubstr("tg.sqrt makes a NaN from -0.69"));
}

TEST(DebugNans, NamesThePrimalOpOfADerivative) {
  const auto f = [](X x) { return tg::sum(tg::sqrt(x) * tg::sqrt(x)); };
  EXPECT_THAT(complaint(tg::grad(f), tensor({1., 0.})),
              AllOf(on_line(__LINE__ - 2), HasSubstr("part of the cotangent of %0 = tg.sqrt")));
}

TEST(DebugNans, LooksInsideLoopsAndFactorizations) {
  const auto step = [](X carry, X x) { return std::pair(carry - x, tg::acosh(carry)); };
  EXPECT_THAT(complaint([&](X xs) { return tg::scan(step, tensor(2.), xs).second; }, tg::ones({3})),
              AllOf(on_line(__LINE__ - 2), HasSubstr("tg.acosh makes a NaN from 0")));
  EXPECT_THAT(complaint([](X a) { return tg::cholesky(a); }, -tg::eye(2)),
              HasSubstr("cholesky makes a NaN"));
}

TEST(DebugNans, HoldsOnTheCallersMemory) {
  std::array<double, 2> x = {4, 9};
  std::array<double, 2> y = {};
  const tg::Executable root = tg::jit(tg::sqrt, {.debug_nans = true}).compile(tg::view(x));
  root.run({x}, {y});
  EXPECT_THAT(y, ElementsAre(2, 3));
  x[1] = -9;
  EXPECT_REFUSED(root.run({x}, {y}), "tg.sqrt makes a NaN from -9");
}

}  // namespace
