// What the compiler settles ahead in short axes and at seams changes no result.

#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "tests/support/support.h"

namespace {

using tg::Range;
using tg::Tensor;
using tg::tensor;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

template <typename F>
auto on_reference(F f) {
  return tg::jit(std::move(f), {.target = tg::Target::reference});
}

// Vectors of three from the argument's last axis, through sparse constants and other ops.
Tensor sparse_program(const Tensor& x, uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto sparse = [&](const tg::Shape& shape) {
    constexpr std::array kChoices = {0.0, 0.0, 0.0, 0.0, 0.0, 1.0, -1.5, 0.75};
    std::vector<double> elements(shape.size() == 1 ? 3 : 9);
    for (double& element : elements) element = kChoices[random() % kChoices.size()];
    return tg::reshape(tensor(elements), shape);
  };
  std::vector<Tensor> values = tg::split(x, 3, -1);
  const auto earlier = [&] { return values[values.size() - 1 - random() % 3]; };
  for (int step = 0; step < 14; ++step) {
    const Tensor a = earlier();
    const Tensor b = earlier();
    switch (random() % 8) {
      case 0: values.push_back(a * b); break;
      case 1: values.push_back(a - b); break;
      case 2: values.push_back(tg::sin(a) + b * sparse({3})); break;
      case 3: values.push_back(tg::exp(-a * a)); break;
      case 4: values.push_back(-(a * sparse({3}))); break;
      default: values.push_back(tg::matmul(a, sparse({3, 3})));
    }
  }
  const Tensor other = earlier();
  return tg::concatenate({values.back(), other}, -1);
}

TEST(UnrolledCode, AProductWithZeroIsNanWhereverItWas) {
  for (uint64_t seed = 0; seed < 24; ++seed) {
    const auto f = [&](const Tensor& x) { return sparse_program(x, seed); };
    const auto fast = compiled(f);
    const auto plain = on_reference(f);
    const tg::Shape shape = seed % 3 == 0 ? tg::Shape{5, 9} : tg::Shape{9};
    const Tensor finite = uniform(shape, 0.5, 1.5, seed);
    EXPECT_TRUE(close_in_norm(fast(finite), plain(finite))) << seed;
    for (int place = 0; place < 9; ++place) {
      for (const double bad : {kInfinity, kNan}) {
        std::vector<double> elements = finite.to_vector();
        elements[place] = bad;
        const Tensor x = tg::view(elements, shape);
        EXPECT_TRUE(close_in_norm(fast(x), plain(x))) << seed << ": " << bad << " at " << place;
      }
    }
  }
}

TEST(UnrolledCode, AZeroKeepsItsSignForWhatReadsThat) {
  const auto f = [](const Tensor& x) {
    const Tensor zero = 0 * x + 0 * (x - 1);
    return tg::stack({1 / zero, tg::atan2(zero, -1)});
  };
  EXPECT_TRUE(close(compiled(f)(tensor(0.5)), tensor({kInfinity, std::numbers::pi})));
}

TEST(UnrolledCode, AShortSumOfZerosIsPositive) {
  const auto f = [](const Tensor& m, const Tensor& p) {
    return tg::atan2(tg::stack({tg::matmul(m, p)[1], tg::sum(m[1] * 0.5 * p)}), -1);
  };
  const Tensor m = tensor({{1., 0., 0.}, {0., -1., 0.}, {0., 0., 1.}});
  EXPECT_TRUE(
      close(compiled(f)(m, tensor({-1., 0., -2.})), tensor({std::numbers::pi, std::numbers::pi})));
}

TEST(UnrolledCode, ScalarsThatShareAVectorKeepTheirOwnCases) {
  const std::vector<double> angles = {0.5, -3e15, 2, -0.0, 40, 700, -1.25};
  const auto f = [](const Tensor& x) {
    std::vector<Tensor> all;
    for (const Tensor& a : tg::unstack(x))
      all.push_back(tg::exp(tg::sin(a)) * tg::cos(a) + tg::tanh(a));
    return tg::stack(all);
  };
  std::vector<double> expected = angles;
  for (double& a : expected) a = std::exp(std::sin(a)) * std::cos(a) + std::tanh(a);
  EXPECT_TRUE(close(compiled(f)(tensor(angles)), tensor(expected)));
}

TEST(UnrolledCode, ABatchOfSixBySixMatricesKeepsItsMasks) {
  const auto f = tg::grad([](const Tensor& a) {
    return tg::sum(tg::sin(tg::tril(tg::matmul(a, tg::triu(a, 1)) + tg::eye(6))));
  });
  const Tensor a = uniform({301, 6, 6}, -1, 1, 1);
  EXPECT_TRUE(close_in_norm(compiled(f)(a), on_reference(f)(a)));
}

TEST(UnrolledCode, StepsThatShareTheirCodeKeepTheirOwnConstants) {
  for (const tg::DType dtype : {tg::DType::f64, tg::DType::f32, tg::DType::i64, tg::DType::i8}) {
    const auto steps = [](const Tensor& x) {
      std::vector<Tensor> totals;
      totals.reserve(12);
      for (int i = 0; i < 12; ++i) totals.push_back(tg::cumsum(x[i] * (i - 5) + (i % 3 + 1), 0));
      return tg::stack(totals);
    };
    const Tensor x = tg::convert(tg::reshape(tg::arange(12 * 37) % 7, {12, 37}), dtype);
    EXPECT_TRUE(close(tg::convert(tg::jit(steps)(x), tg::DType::f64),
                      tg::convert(on_reference(steps)(x), tg::DType::f64), 0));
  }
}

TEST(UnrolledCode, TheHessianOfASumOverElementsIsTridiagonal) {
  constexpr int kTerms = 90;
  const auto chain = [](const Tensor& x) {
    Tensor total = tg::zeros({});
    for (int i = 0; i < kTerms; ++i) total = total + (i + 1) * tg::square(x[i + 1] - x[i]);
    return total;
  };
  constexpr int64_t kSide = kTerms + 1;
  std::vector<double> expected(kSide * kSide);
  for (int64_t i = 0; i < kTerms; ++i) {
    for (const int64_t row : {i, i + 1}) {
      for (const int64_t column : {i, i + 1})
        expected[row * kSide + column] += static_cast<double>((row == column ? 2 : -2) * (i + 1));
    }
  }
  EXPECT_TRUE(close(tg::jit(tg::hessian(chain))(tg::ones({kSide})),
                    tg::reshape(tensor(expected), {kSide, kSide}), 0));
}

TEST(Seams, ARollOfAnyLengthAndDistanceMovesEachElement) {
  for (const tg::DType dtype : {tg::DType::f32, tg::DType::f64}) {
    for (const int64_t length : {5, 11, 16, 43, 70}) {
      const auto f = [](const Tensor& x) {
        return tg::roll(x, 1, 1) + 2 * tg::roll(x, -3, 1) + 4 * tg::roll(tg::roll(x, 9, 1), 1, 0);
      };
      const auto gradient = tg::grad([&](const Tensor& x) { return tg::sum(f(x) * x); });
      const Tensor x = uniform({7, length}, 1, 2, length, dtype);
      on_both_targets(f, x);
      on_both_targets(gradient, x);
    }
  }
}

TEST(Seams, TheCotangentsOfSlicesLandInTheirPlaces) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    const auto f = [&](const Tensor& x) {
      std::mt19937_64 random(seed);
      const auto range = [&](int64_t extent) {
        const int64_t size = 1 + static_cast<int64_t>(random() % (seed % 3 == 0 ? extent : 2));
        const auto start = static_cast<int64_t>(random() % (extent - size + 1));
        return Range{start, start + size};
      };
      // The first element is discarded, with the NaN of its root.
      const Tensor roots = tg::sqrt(x);
      Tensor total = seed % 2 == 0 ? tg::sum(x * x) : tg::zeros({});
      for (int i = 1; i <= 9; ++i) {
        const Range rows = range(12);
        const Tensor part = roots[{rows, range(13)}];
        total = total + i * tg::sum(tg::select(part > 0, part, 0));
      }
      return total;
    };
    std::vector<double> elements = uniform({12, 13}, 1, 2, seed).to_vector();
    elements[0] = -1;
    on_both_targets(tg::grad(f), tg::view(elements, {12, 13}));
  }
}

TEST(Extrema, KeepANanAndOrderTheZerosInAnyLane) {
  const auto greatest = compiled([](const Tensor& x) { return tg::max(x); });
  const auto least = compiled([](const Tensor& x) { return tg::min(x); });
  for (size_t place = 0; place < 75; ++place) {
    const auto among = [&](double rest, double own) {
      std::vector<double> elements(75, rest);
      elements[place] = own;
      return tensor(elements);
    };
    EXPECT_FALSE(std::signbit(greatest(among(-0.0, 0.0)).at({})));
    EXPECT_TRUE(std::signbit(least(among(0.0, -0.0)).at({})));
    // StableHLO's total order, which a sort may follow, tells the two NaNs apart.
    const double nan = greatest(among(-3, kNan)).at({});
    EXPECT_TRUE(std::isnan(nan) && !std::signbit(nan));
    EXPECT_TRUE(std::isnan(least(among(-3, -kNan)).at({})));
  }
}

}  // namespace
