// Reductions and composed functions far from 1, and plain numbers beside f16 and bf16.

#include <cmath>
#include <complex>
#include <functional>
#include <numbers>

#include "tests/support/support.h"

namespace {

using tg::Tensor;
using tg::tensor;
using X = const Tensor&;
using Function = std::function<Tensor(X)>;
using enum tg::DType;
using namespace std::complex_literals;

Tensor of(tg::DType dtype, const std::vector<double>& numbers) {
  return tg::convert(tensor(numbers, {-1}), dtype);
}

double tolerance_of(tg::DType dtype) {
  if (is_half(dtype)) return dtype == f16 ? 2e-3 : 2e-2;
  return real_of(dtype) == f32 ? 2e-6 : 1e-14;
}

// Its square is out of range, and so is that of its inverse.
double large_in(tg::DType dtype) {
  if (dtype == f16) return 0x1p12;
  return real_of(dtype) == f64 ? 0x1p800 : 0x1p100;
}

class Range : public testing::TestWithParam<tg::Target> {
 protected:
  static Tensor run(const Function& f, X x) { return tg::jit(f, {.target = GetParam()})(x); }

  // Each element beside itself, however large the others are.
  static void expect(const Function& f, X x, const std::vector<std::complex<double>>& right) {
    const Tensor result = run(f, x);
    const auto got = result.to_vector<std::complex<double>>();
    ASSERT_EQ(got.size(), right.size());
    for (size_t i = 0; i < got.size(); ++i) {
      EXPECT_LE(std::abs(got[i] - right[i]), tolerance_of(x.dtype()) * std::abs(right[i]))
          << "element " << i << " of " << result << " is not " << right[i] << ", at " << x;
    }
  }

  // The gradient of a real scalar, times `seed`.
  static void expect_slope(const Function& f, X x, const std::vector<std::complex<double>>& right,
                           double seed = 1) {
    expect([&](X at) { return tg::grad([&](X v) { return f(v) * seed; })(at); }, x, right);
    const auto by_columns = [&](X at) {
      const auto along = [&](X direction) { return tg::jvp(f, at, direction * seed).second; };
      const Tensor basis = tg::eye(at.size(), {.dtype = at.dtype()});
      const Tensor first = tg::vmap(along)(basis);
      return is_complex(at.dtype()) ? tg::complex(first, tg::vmap(along)(basis * 1i)) : first;
    };
    expect(by_columns, x, right);
  }
};

Tensor length(X x) { return tg::norm(x); }
Tensor product(X x) { return tg::prod(x); }

TEST_P(Range, NormSquaresNothingOutOfRange) {
  for (const tg::DType dtype : {f64, f32, f16, bf16}) {
    const double large = large_in(dtype);
    const Tensor rows =
        tg::reshape(of(dtype, {3 * large, -4 * large, 3 / large, 4 / large, 0, 0}), {3, 2});
    expect([](X x) { return tg::norm(x, 1); }, rows, {5 * large, 5 / large, 0});
    expect([](X x) { return tg::norm(tg::transpose(x), 0, {.keep_dims = true}); }, rows,
           {5 * large, 5 / large, 0});
    expect(length, rows, {5 * large});
    expect_slope(length, rows[0], {0.6 * large, -0.8 * large}, large);
    expect_slope(length, rows[1], {0.6 / large, 0.8 / large}, 1 / large);
  }
  expect(length, tensor({3e20f, 4e20f}), {5e20});
  expect_slope(length, tensor({3e-25f, 4e-25f}), {0.6, 0.8});
  expect_slope(length, tensor({0x3p-1074, 0x4p-1074}), {0.6, 0.8});
  expect_slope(length, tensor({2.4e38f, 3.2e38f}), {0.6, 0.8});
}

TEST_P(Range, NormOfComplexNumbers) {
  for (const tg::DType dtype : {c128, c64}) {
    for (const double size : {large_in(dtype), 1 / large_in(dtype)}) {
      const Tensor z = tg::convert(tensor({2. + 3i, -6i}) * size, dtype);
      expect(length, z, {7 * size});
      expect_slope(length, z, {(2. + 3i) / 7., -6i / 7.});
    }
  }
}

TEST_P(Range, NormHasItsCurvatureAndItsSpecialValues) {
  for (const double size : {1e-200, 1., 1e200}) {
    const double unit = 1 / (125 * size);
    expect(tg::hessian(length), tensor({3 * size, 4 * size}),
           {16 * unit, -12 * unit, -12 * unit, 9 * unit});
  }
  EXPECT_EQ(run(length, tensor({1., -HUGE_VAL})).item(), HUGE_VAL);
  EXPECT_TRUE(std::isnan(run(length, of(f32, {1, NAN})).item()));
  EXPECT_EQ(run(length, tg::zeros({0})).item(), 0);
}

TEST_P(Range, ComplexAbsSignAndAngleHoldAtBothEnds) {
  constexpr double kHalfRoot = std::numbers::sqrt2 / 2;
  for (const float size : {0x1p-149f, 3e38f}) {
    const Tensor z = tensor({std::complex(size, -size)});
    expect(tg::sign, z, {kHalfRoot * (1. - 1i)});
    expect_slope([](X v) { return tg::abs(v[0]); }, z, {kHalfRoot * (1. - 1i)});
    const double seed = size < 1 ? 0x1p-100 : 0x1p100;
    expect_slope([](X v) { return tg::angle(v[0]); }, z, {(1. + 1i) * (seed / size / 2)}, seed);
  }
  expect_slope([](X v) { return tg::imag(tg::sign(v[0])); }, tensor({3e-200 + 4e-200i}),
               {(-12. + 9i) / 125e-200});
}

TEST_P(Range, AProductMayMeetItsFactorsInAnyOrder) {
  for (const tg::DType dtype : {f64, f32, f16, bf16, c128, c64}) {
    const double large = large_in(dtype);
    const Tensor x = of(dtype, {large, large, 3, 1 / large, 1 / large});
    const auto f = [](X v) { return tg::real(tg::prod(v)); };
    expect(product, x, {3});
    expect_slope(f, x, {3 / large, 3 / large, 1, 3 * large, 3 * large});
    expect_slope(f, of(dtype, {large, 0, large}), {0, large, 0}, 1 / large);
    expect_slope(f, of(dtype, {1 / large, 1 / large}), {1 / large, 1 / large});
  }
}

TEST_P(Range, ALongProductOverSeveralAxes) {
  const Tensor x = tg::reshape(tg::tile(of(f32, {0x1p60, 0x1p-60}), {1500}), {3, 1000});
  expect(product, x, {1});
  expect([](X v) { return tg::grad(product)(v) * v; }, x, std::vector(3000, 1. + 0i));
  expect(product, of(f32, {0x1p-149, 0x1p-149, 0x1p100, 0x1p100, 0x1p100}), {4});
  EXPECT_EQ(run(product, of(f32, {1e-30, 1e-30, 1e-30, -HUGE_VAL})).item(), -HUGE_VAL);
  EXPECT_EQ(run(product, of(f32, {1e30, 1e30, 1e30, 1e30, 0})).item(), 0);
}

TEST_P(Range, AProductOfSymbolicLength) {
  const auto slope = tg::trace_once(tg::grad(product), tg::placeholder({"n"}, f32));
  expect(slope, of(f32, {0x1p100, 0x1p100, 0x1p-100, 0x1p-100}),
         {0x1p-100, 0x1p-100, 0x1p100, 0x1p100});
}

TEST_P(Range, ARunningProductsRunsMayBeOutOfRange) {
  for (const tg::DType dtype : {f64, f32, f16, bf16, c128}) {
    const double large = large_in(dtype);
    for (const double size : {large, 1 / large}) {
      const Tensor x = of(dtype, {1 / size, size, size, 1 / size});
      expect([](X v) { return tg::jvp([](X u) { return tg::cumprod(u); }, v, v).second; }, x,
             {1 / size, 2, 3 * size, 4});
      expect_slope([](X v) { return tg::real(tg::cumprod(v)[3]); }, x,
                   {size, 1 / size, 1 / size, size});
    }
  }
}

TEST_P(Range, APowerWhoseExponentIsATensor) {
  const auto slopes = [](X v) {
    return tg::grad([](X x, X y) { return tg::sum(tg::pow(x, y)) * 0x1p-60; })(v[0], v[1]);
  };
  const Tensor x = of(f32, {0x1p-80, -0x1p-60, -1, 0, -2});
  expect(slopes, tg::stack({x, of(f32, {-1, -2, 0x1p26, 1, 3})}),
         {-0x1p100, 0x1p121, -0x1p-34, 0x1p-60, 0xCp-60});
}

TEST_P(Range, SlopesOnABranchCutAreOnTheSideOfTheValue) {
  expect_slope([](X n) { return tg::imag(tg::asin(tg::convert(n[0], c128))); }, tensor({2.}),
               {std::numbers::inv_sqrt3});
}

TEST_P(Range, RmsNormInF16) {
  const auto f = [](X x) { return (x * tg::rsqrt(tg::mean(x * x)))[0] / 64; };
  constexpr double kUnit = std::numbers::sqrt2 / 125;
  EXPECT_TRUE(close(run(tg::grad(f), of(f16, {3. / 512, 4. / 512})),
                    of(f16, {128 * kUnit, -96 * kUnit}), 1e-2));
}

TEST_P(Range, LogsumexpKeepsTermsFarBelowTheLargest) {
  const double tiny = std::exp(-50.);
  expect([](X x) { return tg::logsumexp(x); }, tensor({0., -50.}), {tiny});
  expect([](X x) { return tg::log_softmax(x); }, tensor({7., -43.}), {-tiny, -50});
  expect_slope([](X x) { return tg::logsumexp(x); }, tensor({0., -50.}), {1, tiny});
  expect(tg::hessian([](X x) { return tg::logsumexp(x); }), tensor({0., 0.}),
         {0.25, -0.25, -0.25, 0.25});
}

TEST_P(Range, VarianceIsFreeOfTheMeansRounding) {
  const Tensor signs = 1 - 2 * tg::convert(tg::arange(100'000) % 2, f32);
  const Tensor table = tg::stack({0 * signs + 1000001, signs / 2 + 1000001, 0 * signs + 1.1e37}, 1);
  expect([](X x) { return tg::variance(x, 0); }, table, {0, 0.25, 0});
  const auto spread = [](X x) { return tg::variance(x); };
  expect(spread, tg::complex(table[{tg::Range{}, 0}], table[{tg::Range{}, 1}]), {0.25});
  // The mean, 2^53 + 2/3, is no f64.
  const Tensor x = tensor({0., 0., 2.}) + 0x1p53;
  expect(spread, x, {8. / 9});
  expect_slope(spread, x, {-4. / 9, -4. / 9, 8. / 9});
}

TEST_P(Range, ANumberIsNotRoundedToAHalfBeforeItIsUsed) {
  expect([](X x) { return x * 65536; }, of(f16, {0x1p-7}), {512});
  expect([](X x) { return 1e-9 / x; }, of(f16, {0x1p-20}), {1e-9 * 0x1p20});
  expect([](X n) { return tg::pow(0.999, n); }, of(bf16, {1024}), {std::pow(0.999, 1024)});
  expect([](X x) { return x - 1.001; }, of(bf16, {1}), {-0.001});
  expect([](X x) { return tg::mod(x, 257); }, of(bf16, {512}), {255});
  expect_slope([](X x) { return x[0] * 1e6; }, of(f16, {0x1p-10}), {1e6 / 1024}, 0x1p-10);
  EXPECT_EQ(run([](X x) { return x * 0.1; }, of(f16, {1})).dtype(), f16);
}

TEST_P(Range, NorIsACountOrAWeakTensor) {
  const Tensor x = tg::full({100'000}, 0.25, f16);
  expect([](X v) { return tg::sum(v) / v.size(); }, x, {0.25});
  expect([](X v) { return tg::sum(v) / tg::sum(v > 0); }, x, {0.25});
  expect([](X v) { return v * tg::select(v > 0, 1e5, 1.); }, of(f16, {0.25, -2}), {25000, -2});
  expect([](X v) { return tg::dot(v, tg::select(v > 0, 1e5, 1.)); }, of(f16, {0.25}), {25000});
}

TEST_P(Range, NorOneThatIsScattered) {
  const auto decayed = [](X x) {
    return tg::scatter(x, tg::zeros({1024}, i32), 0.999, {tg::Combine::mul});
  };
  expect(decayed, of(bf16, {1}), {std::pow(0.999, 1024)});
}

TEST_P(Range, NorOneThatIsCompared) {
  expect([](X x) { return tg::stack({x < 1.001, x == 1.001, x > 0.999, x == 1}); }, of(bf16, {1}),
         {1, 0, 1, 1});
  expect([](X x) { return x > 1e5; }, of(f16, {HUGE_VAL}), {1});
  const auto steps = [](X x) {
    return tg::concatenate({tg::next_after(x, 1.001), tg::next_after(x, 0.999)});
  };
  EXPECT_TRUE(close(run(steps, of(bf16, {1})), of(bf16, {1 + 0x1p-7, 1 - 0x1p-8}), 0));
}

INSTANTIATE_TEST_SUITE_P(On, Range, testing::Values(compiled_target(), tg::Target::reference));

}  // namespace
