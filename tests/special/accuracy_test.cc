// The errors that docs/numerics.md states.

#include <tangram/special.h>

#include "tests/special/table.h"

namespace {

namespace sp = tg::special;
using table::logarithmic;
using table::relative;
using table::Row;
using table::Tensors;

void expect_matches(const std::string& name, const table::Function& f,
                    const table::Bounds& bounds) {
  table::expect_matches("tests/special/expected.txt", name, f, bounds);
}

#define EXPECT_UNARY(f, ...) \
  expect_matches(#f, [](const Tensors& x) { return sp::f(x[0]); }, {__VA_ARGS__})
#define EXPECT_BINARY(f, ...) \
  expect_matches(#f, [](const Tensors& x) { return sp::f(x[0], x[1]); }, {__VA_ARGS__})
#define EXPECT_TERNARY(f, ...) \
  expect_matches(#f, [](const Tensors& x) { return sp::f(x[0], x[1], x[2]); }, {__VA_ARGS__})

// Near a zero of an oscillating function, only its amplitude is a fair measure.
double amplitude(const Row& row, size_t i) {
  return std::abs(row.arguments[0]) < 0.5 ? relative(row, i)
                                          : std::hypot(row.expected[0], row.expected[1]);
}

// For a slope that changes sign where the value does not vanish.
double with_value(const Row& row, size_t i) { return std::max(relative(row, i), relative(row, 0)); }

TEST(Accuracy, Logarithms) {
  EXPECT_BINARY(xlogy, 1e-15, 1e-15);
  EXPECT_BINARY(xlog1py, 1e-15, 1e-15);
  EXPECT_UNARY(log1mexp, 1e-15, 1e-15);
  EXPECT_UNARY(expit, 1e-15, 1e-15);
  EXPECT_UNARY(log_expit, 1e-15, 1e-15);
  EXPECT_UNARY(logit, 1e-15, 1e-15);
}

TEST(Accuracy, Normal) {
  EXPECT_UNARY(erfcx, 1e-15, 1e-15);
  EXPECT_UNARY(ndtr, 1e-15, 1e-15);
  EXPECT_UNARY(log_ndtr, 1e-15, 1e-15);
  EXPECT_UNARY(ndtri, 1e-15, 1e-15);
}

TEST(Accuracy, GammaAndZeta) {
  EXPECT_BINARY(betaln, 1e-14, 1e-15, [](const Row& row, size_t i) {
    return std::max(relative(row, i), i == 0 ? 1. : 0.);
  });
  EXPECT_BINARY(polygamma, 1e-14, 1e-14);
  EXPECT_BINARY(zeta, 1e-14, 1e-14, with_value);
  expect_matches("riemann_zeta", [](const Tensors& x) { return sp::zeta(x[0]); },
                 {1e-14, 5e-14, [](const Row& row, size_t i) {
                    return std::max(logarithmic(row, i), logarithmic(row, 0));
                  }});
}

TEST(Accuracy, IncompleteGamma) {
  EXPECT_BINARY(gammainc, 1e-14, 1e-14, logarithmic);
  EXPECT_BINARY(gammaincc, 1e-14, 1e-14, logarithmic);
  EXPECT_BINARY(log_gammainc, 1e-14, 1e-14, logarithmic);
  EXPECT_BINARY(log_gammaincc, 1e-14, 1e-14, logarithmic);
  // The slope in p is that at the rounded result, in a peak whose relative width is 1 / √a.
  const auto measure = [](const Row& row, size_t i) {
    return logarithmic(row, i) * (i == 2 ? std::sqrt(1 + row.arguments[0]) : 1);
  };
  EXPECT_BINARY(gammaincinv, 1e-14, 1e-14, measure);
  EXPECT_BINARY(gammainccinv, 1e-14, 1e-14, measure);
}

TEST(Accuracy, IncompleteBeta) {
  EXPECT_TERNARY(betainc, 1e-14, 1e-14, logarithmic);
  EXPECT_TERNARY(betaincc, 1e-14, 1e-14, logarithmic);
  EXPECT_TERNARY(log_betainc, 1e-14, 1e-14, logarithmic);
  EXPECT_TERNARY(log_betaincc, 1e-14, 1e-14, logarithmic);
}

TEST(Accuracy, Bessel) {
  EXPECT_UNARY(j0, 1e-15, 1e-15, amplitude);
  EXPECT_UNARY(j1, 1e-15, 1e-15, amplitude);
  EXPECT_UNARY(y0, 1e-15, 1e-15, amplitude);
  EXPECT_UNARY(y1, 1e-15, 1e-15, amplitude);
  EXPECT_UNARY(i0, 1e-15, 1e-15);
  EXPECT_UNARY(i1, 1e-15, 1e-15);
  EXPECT_UNARY(i0e, 1e-15, 1e-15, with_value);
  EXPECT_UNARY(i1e, 1e-15, 1e-15, with_value);
  EXPECT_UNARY(k0, 1e-15, 1e-15);
  EXPECT_UNARY(k1, 1e-15, 1e-15);
  EXPECT_UNARY(k0e, 1e-15, 1e-15);
  EXPECT_UNARY(k1e, 1e-15, 1e-15);
}

TEST(Accuracy, BesselOfRealOrder) {
  const auto measure = [](const Row& row, size_t i) {
    return std::max({logarithmic(row, i), logarithmic(row, 0),
                     std::abs(row.arguments[0]) * with_value(row, i)});
  };
  EXPECT_BINARY(iv, 1e-14, 1e-14, measure);
  EXPECT_BINARY(ive, 1e-14, 1e-14, measure);
  EXPECT_BINARY(kv, 1e-14, 1e-14, measure);
  EXPECT_BINARY(kve, 1e-14, 1e-14, measure);
}

}  // namespace
