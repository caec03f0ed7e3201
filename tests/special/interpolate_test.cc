#include <tangram/interpolate.h>

#include <algorithm>
#include <cmath>

#include "tests/support/support.h"

namespace {

using tg::Outside;
using tg::SplineEnds;
using tg::Tensor;

Tensor of(std::initializer_list<double> numbers) { return tg::tensor(numbers); }

Tensor uneven_knots(int64_t count) { return cumsum(uniform({count}, 0.1, 1, count)); }

TEST(Interp, AgreesWithALinearSearch) {
  for (const int64_t count : {2, 3, 4, 7, 8, 9, 100}) {
    const Tensor knots = uneven_knots(count);
    const Tensor values = uniform({count}, 1, 2, 1);
    const std::vector<double> k = knots.to_vector();
    const std::vector<double> v = values.to_vector();
    const Tensor x = uniform({200}, k.front(), k.back(), 2);
    std::vector<double> expected;
    for (const double at : x.to_vector()) {
      size_t i = 0;
      while (k[i + 1] < at) ++i;
      expected.push_back(std::lerp(v[i], v[i + 1], (at - k[i]) / (k[i + 1] - k[i])));
    }
    EXPECT_GIVES(tg::interp(x, knots, values), tg::tensor(expected));
    EXPECT_TRUE(close(tg::interp(knots, knots, values), values, 0));
  }
}

TEST(Interp, OutsideTheKnots) {
  const auto at = [](Outside outside) {
    return tg::interp(of({-1, 2, 3.5, NAN}), of({0, 1, 3}), of({1, 3, 4}), {.outside = outside});
  };
  EXPECT_GIVES(at(Outside::clamp), of({1, 3.5, 4, NAN}));
  EXPECT_GIVES(at(Outside::extrapolate), of({-1, 3.5, 4.25, NAN}));
  EXPECT_GIVES(at(Outside::wrap), of({3.5, 3.5, 2, NAN}));
  EXPECT_GIVES(at(Outside::nan), of({NAN, 3.5, NAN, NAN}));
  EXPECT_REFUSED(at(Outside::error), "interp was given a point outside its knots");
}

TEST(Interp, TakesValuesThatAreNotFiniteAsNumPyDoes) {
  constexpr double kInf = HUGE_VAL;
  const auto between = [](double low, double high) {
    return tg::interp(of({-1, 0, 0.25, 0.75, 1, 2}), of({0, 1}), of({low, high}));
  };
  EXPECT_GIVES(between(0, -kInf), of({0, 0, -kInf, -kInf, -kInf, -kInf}));
  EXPECT_GIVES(between(kInf, 3), of({kInf, kInf, kInf, kInf, 3, 3}));
  EXPECT_GIVES(between(kInf, kInf), tg::full({6}, kInf));
  EXPECT_GIVES(between(-kInf, kInf), of({-kInf, -kInf, NAN, NAN, kInf, kInf}));
  EXPECT_GIVES(between(2, NAN), of({2, 2, NAN, NAN, NAN, NAN}));
  const auto at_knot = [](const Tensor& values) { return tg::interp(0, of({0, 1}), values); };
  EXPECT_GIVES(tg::grad(at_knot)(of({0, -kInf})), of({1, 0}));
}

TEST(Interp, DerivativesInPointsKnotsAndValues) {
  const auto f = [](const Tensor& x, const Tensor& knots, const Tensor& values) {
    return sum(tg::interp(x, knots, values));
  };
  const auto [by_x, by_knots, by_values] =
      compiled(tg::grad<0, 1, 2>(f))(of({-HUGE_VAL, 1.5, 1}), of({0, 1, 3}), of({1, 3, 4}));
  EXPECT_TRUE(close(by_x, of({0, 0.5, 0.5})));
  EXPECT_TRUE(close(by_knots, of({0, -0.875, -0.125})));
  EXPECT_TRUE(close(by_values, of({1, 1.75, 0.25})));
}

TEST(Interp, TakesRowsTypesAndSymbolicExtents) {
  const Tensor rows = tg::tensor<float>({{0, 10}, {2, 30}});
  EXPECT_GIVES(tg::interp(0.5, tg::arange(2), rows), tg::tensor<float>({1, 20}));
  const auto any_length =
      tg::trace_once([](const Tensor& x) { return tg::interp(x, of({0, 1, 2}), of({0, 2, 0})); },
                     tg::placeholder({"n"}));
  EXPECT_TRUE(close(any_length(of({0.25, 1.5})), of({0.5, 1})));
}

TEST(Interpn, ReproducesAMultilinearFunctionAndItsGradient) {
  const auto f = [](const Tensor& x, const Tensor& y, const Tensor& z) {
    return 1 + 2 * x + y * z + 3 * x * y * z;
  };
  const std::vector<Tensor> knots = {of({0, 0.3, 1}), of({0, 1}), of({0, 0.1, 0.5, 1})};
  const Tensor values = f(reshape(knots[0], {-1, 1, 1}), reshape(knots[1], {-1, 1}), knots[2]);
  const Tensor points = uniform({20, 3}, 0, 1, 0);
  const auto exact = [&](const Tensor& p) { return f(p[0], p[1], p[2]); };
  const auto table = [&](const Tensor& p) { return tg::interpn(knots, values, p); };
  EXPECT_GIVES(table(points), tg::vmap(exact)(points));
  EXPECT_GIVES(tg::vmap(tg::grad(table))(points), tg::vmap(tg::grad(exact))(points));
  EXPECT_REFUSED(table(points + 1), "outside its knots");
}

Tensor cubic(const Tensor& x) { return 5 + x * (2 + x * (1 + 0.5 * x)); }
Tensor cubic_slope(const Tensor& x) { return 2 + x * (2 + 1.5 * x); }

TEST(CubicSpline, ReproducesPolynomials) {
  const Tensor x = uniform({30}, 0, 5, 3);
  const Tensor knots = uneven_knots(7);
  const tg::CubicSpline spline = tg::cubic_spline(knots, cubic(knots));
  EXPECT_GIVES(tg::stack({spline(x), spline(x, 1), spline(x, 2), spline(x, 3)}),
               tg::stack({cubic(x), cubic_slope(x), 2 + 3 * x, 3 * ones_like(x)}), 1e-11);

  const Tensor two = of({1, 3});
  const Tensor three = of({1, 1.5, 3});
  EXPECT_TRUE(close(tg::cubic_spline(two, 1 + 2 * two)(x), 1 + 2 * x));
  EXPECT_TRUE(close(tg::cubic_spline(three, 1 + three * three)(x), 1 + x * x));
  const Tensor start = cubic_slope(two[0]);
  const Tensor end = cubic_slope(two[1]);
  EXPECT_TRUE(close(tg::cubic_spline(two, cubic(two), {.start_slope = start, .end_slope = end})(x),
                    cubic(x)));
  EXPECT_TRUE(close(tg::cubic_spline(three, cubic(three), {.end_slope = end})(x), cubic(x)));
}

TEST(CubicSpline, IsSmoothAndMeetsItsEndConditions) {
  for (const int64_t count : {2, 3, 9}) {
    const Tensor knots = uneven_knots(count);
    const Tensor drawn = uniform({count - 1, 2, 3}, 1, 2, 4);
    const Tensor values = tg::concatenate({drawn, drawn[tg::Range{0, 1}]});
    const auto jump = [](const Tensor& a, const Tensor& b) { return sum(abs(a - b)).item(); };
    for (const SplineEnds ends : {SplineEnds::natural, SplineEnds::periodic}) {
      const tg::CubicSpline spline = tg::cubic_spline(knots, values, {.ends = ends});
      EXPECT_TRUE(close(spline(knots), values));
      const Tensor later = knots[tg::Range{1}];
      EXPECT_LT(jump(spline(next_after(later, 0), 2), spline(later, 2)), 1e-10);
      if (ends == SplineEnds::natural) {
        EXPECT_LT(sum(abs(spline(knots[0], 2)) + abs(spline(knots[-1], 2))).item(), 1e-10);
        continue;
      }
      for (const int order : {1, 2})
        EXPECT_LT(jump(spline(knots[0], order), spline(knots[-1], order)), 1e-10);
      EXPECT_TRUE(close(spline(knots - 2 * (knots[-1] - knots[0])), values));
    }
  }
}

TEST(CubicSpline, DerivativesMatchDifferences) {
  const auto f = [](const Tensor& v) { return sum(square(tg::cubic_spline(v[0], v[1])(v[2]))); };
  const Tensor at = tg::stack({uneven_knots(5), uniform({5}, -1, 1, 5), uniform({5}, 0, 3, 6)});
  const Tensor steps = 1e-6 * reshape(tg::eye(15), {15, 3, 5});
  const auto differences = [&](const auto& g) {
    return (tg::vmap(g)(at + steps) - tg::vmap(g)(at - steps)) / 2e-6;
  };
  EXPECT_TRUE(close_in_norm(flatten(compiled(tg::grad(f))(at)), differences(f), 1e-7));
  EXPECT_TRUE(close_in_norm(flatten(tg::hessian(f)(at), 0, 1), differences(tg::grad(f)), 1e-7));
}

TEST(CubicSpline, IsAStructure) {
  const tg::CubicSpline spline = {of({0, 1}), of({0, 1}), of({0, 0}), Outside::clamp};
  const auto f = [](const tg::CubicSpline& own) { return own(0.5); };
  EXPECT_TRUE(close(compiled(tg::grad(f))(spline).slopes, of({0.125, -0.125})));
  EXPECT_TRUE(close(spline(of({-1, 0.5, 2}), 2), of({0, 0, 0})));
}

TEST(Interpolation, RefusesBadTables) {
  const Tensor three = of({0, 1, 2});
  EXPECT_REFUSED(tg::interp(0.5, of({0, 2, 1}), three), "knots that increase strictly");
  EXPECT_REFUSED(tg::interp(0.5, of({0, 2, 1}), three), "interpolate_test.cc");
  EXPECT_REFUSED(tg::cubic_spline(of({0, 1, 1}), three), "knots that increase strictly");
  EXPECT_REFUSED(tg::interp(0.5, of({0}), of({0})), "two or more knots");
  EXPECT_REFUSED(tg::interp(0.5, three, of({0, 1})), "a value for each of 3 knots");
  EXPECT_REFUSED(tg::interp(1, tg::arange(3), tg::arange(3)), "floating-point");
  EXPECT_REFUSED(tg::interpn({three}, three, of({0, 1})), "last axis has 1 coordinates");
  EXPECT_REFUSED(tg::cubic_spline(three, three, {.ends = SplineEnds::periodic}),
                 "equal first and last values");
  EXPECT_REFUSED(tg::cubic_spline(three, three)(0.5, 4), "orders 0 to 3");
}

}  // namespace
