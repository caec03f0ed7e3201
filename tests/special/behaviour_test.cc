// Edges, types, transforms and errors. accuracy_test.cc has the values.

#include <tangram/special.h>

#include <cmath>
#include <numbers>

#include "tests/special/table.h"

namespace {

namespace sp = tg::special;
using table::Tensors;
using tg::Tensor;

constexpr double kInf = HUGE_VAL;
constexpr double kNaN = NAN;

Tensor of(std::initializer_list<double> numbers) { return tg::tensor(numbers); }

template <typename F>
Tensor slope(F f, const Tensor& x) {
  return tg::jvp([&](const Tensor& at) { return f(at); }, x, tg::ones_like(x)).second;
}

// Most of these formulas take longer to compile than to evaluate at a few points.
template <typename F>
auto evaluated(F f) {
  return tg::jit(std::move(f), {.target = tg::Target::reference});
}

#define UNARY(f) [](const Tensor& x) { return sp::f(x); }

TEST(Edges, Logarithms) {
  EXPECT_GIVES(sp::xlogy(of({0, 0, 0, 0, 2, 2}), of({0, kInf, -1, kNaN, 0, -1})),
               of({0, 0, 0, kNaN, -kInf, kNaN}));
  EXPECT_GIVES(sp::xlog1py(of({0, 2}), -1), of({0, -kInf}));
  EXPECT_GIVES(slope([](const Tensor& x) { return sp::xlogy(x, 2); }, of({0})), of({std::log(2)}));
  EXPECT_GIVES(tg::grad([](const Tensor& y) { return sum(sp::xlogy(0, y)); })(of({0, 1})),
               of({0, 0}));
  EXPECT_GIVES(sp::log1mexp(of({-kInf, 0, 1, kNaN})), of({0, -kInf, kNaN, kNaN}));
  EXPECT_GIVES(slope(UNARY(log1mexp), of({-kInf, 0, 1})), of({0, -kInf, kNaN}));
  EXPECT_GIVES(sp::expit(of({-kInf, kInf, kNaN})), of({0, 1, kNaN}));
  EXPECT_GIVES(sp::log_expit(of({-kInf, kInf, kNaN})), of({-kInf, 0, kNaN}));
  EXPECT_GIVES(sp::logit(of({-1, 0, 0.5, 1, 2, kNaN})), of({kNaN, -kInf, 0, kInf, kNaN, kNaN}));
}

TEST(Edges, Normal) {
  const Tensor x = of({-kInf, -1e200, 0, 1e200, kInf, kNaN});
  EXPECT_GIVES(sp::ndtr(x), of({0, 0, 0.5, 1, 1, kNaN}));
  EXPECT_GIVES(sp::log_ndtr(x), of({-kInf, -kInf, std::log(0.5), 0, 0, kNaN}));
  EXPECT_GIVES(slope(UNARY(log_ndtr), x),
               of({kInf, 1e200, std::sqrt(2 / std::numbers::pi), 0, 0, kNaN}));
  EXPECT_GIVES(sp::erfcx(x), of({kInf, kInf, 1, 1e-200 * std::numbers::inv_sqrtpi, 0, kNaN}));
  EXPECT_GIVES(sp::ndtri(of({-1, 0, 0.5, 1, 2, kNaN})), of({kNaN, -kInf, 0, kInf, kNaN, kNaN}));
  // The curvature tends to −1 + 1 / x².
  EXPECT_GIVES(slope([](const Tensor& at) { return slope(UNARY(log_ndtr), at); }, of({-1e5})),
               of({-1 + 1e-10}), 1e-15);
}

TEST(Edges, Gamma) {
  const Tensor a = of({2, 2, 0, 0, kInf, kInf, -1, 2, kNaN, 2});
  const Tensor x = of({0, kInf, 1, 0, 1, kInf, 1, -1, 0, kNaN});
  const Tensor p = of({0, 1, 1, kNaN, 0, kNaN, kNaN, kNaN, kNaN, kNaN});
  EXPECT_GIVES(tg::stack({sp::gammainc(a, x), sp::log_gammaincc(a, x)}), tg::stack({p, log1p(-p)}));
  // The infinite slope in x must not reach the one in a.
  const auto f = [](const Tensors& v) { return sp::gammainc(v[0], v[1]); };
  EXPECT_TRUE(close(stack(table::value_and_slopes(f, {of({0.5, 1, 2, 2}), of({0, 0, 0, -1})})),
                    tg::tensor<double>({{0, 0, 0, kNaN}, {0, 0, 0, kNaN}, {kInf, 1, 0, kNaN}})));
  EXPECT_TRUE(close(slope([](const Tensor& s) { return sp::gammainc(s, 0); }, of({0.5})), of({0})));
  EXPECT_TRUE(close(sp::gammaincinv(of({2, 2, 2, 0, 1e-9, kNaN}), of({0, 1, 2, 0.5, 0.5, 0.5})),
                    of({0, kInf, kNaN, kNaN, 0, kNaN})));
  EXPECT_TRUE(close(sp::gammainccinv(2, of({0, 1})), of({kInf, 0})));
  EXPECT_GIVES(sp::betaln(of({0, 2, -0.5, kNaN, 1e-300}), of({2, kInf, 1, 1, 1e300})),
               of({kInf, -kInf, std::log(2), kNaN, 300 * std::log(10)}));
  EXPECT_TRUE(close(sp::zeta(of({1, 0, -1, -2, -1000, kInf, kNaN})),
                    of({kInf, -0.5, -1. / 12, 0, 0, 1, kNaN})));
  EXPECT_TRUE(close(sp::zeta(of({1, 0.5, 2}), of({1, 1, 0})), of({kInf, kNaN, kInf})));
  EXPECT_TRUE(close(sp::polygamma(tg::arange(-1, 2), 1.),
                    of({kNaN, -std::numbers::egamma, std::pow(std::numbers::pi, 2) / 6})));
}

TEST(Edges, Beta) {
  const Tensor a = of({2, 2, 0, 0, 2, 2, kInf, 2, 0, -1, 2, 2, kNaN, 2});
  const Tensor b = of({3, 3, 3, 3, 0, 0, 3, kInf, 0, 3, 3, 3, 3, 3});
  const Tensor x = of({0, 1, 0.2, 0, 0.7, 1, 0.7, 0.2, 0.5, 0.5, -0.1, 1.1, 0, kNaN});
  const Tensor p = of({0, 1, 1, 0, 0, 1, 0, 1, kNaN, kNaN, kNaN, kNaN, kNaN, kNaN});
  EXPECT_GIVES(tg::stack({sp::betainc(a, b, x), sp::log_betaincc(a, b, x)}),
               tg::stack({p, log1p(-p)}));
  const auto f = [](const Tensor& at) { return sp::betainc(of({1, 2, 0.5, 3}), 1, at); };
  EXPECT_TRUE(close(slope(f, of({0, 0, 0, 1})), of({1, 0, kInf, 3})));
}

// I(a, 1, x) = xᵃ, Q(1, x) = exp(−x), and a peak that is narrower than an f64 resolves is a step.
TEST(Edges, ExtremeParameters) {
  const Tensor a = of({1e-300, 1e-100, 1e100, 1e300});
  const Tensor x = tg::tensor({1e-300, 0.3, 0.9}, {3, 1});
  EXPECT_TRUE(close(sp::log_betainc(a, 1, x), a * log(x)));
  EXPECT_TRUE(close(sp::log_gammaincc(1, a), -a));
  EXPECT_TRUE(close(sp::gammainc(1e300, of({0.999e300, 1e300, 1.001e300})), of({0, 0.5, 1})));
  EXPECT_TRUE(close(sp::betainc(a, a, 0.5), tg::full({4}, 0.5)));
}

TEST(Edges, Bessel) {
  const Tensor x = of({0, kInf, -kInf, kNaN});
  EXPECT_GIVES(tg::stack({sp::j0(x), sp::j1(x), sp::i0(x), sp::i1(x), sp::i0e(x), sp::i1e(x)}),
               tg::tensor<double>({{1, 0, 0, kNaN},
                                   {0, 0, 0, kNaN},
                                   {1, kInf, kInf, kNaN},
                                   {0, kInf, -kInf, kNaN},
                                   {1, 0, 0, kNaN},
                                   {0, 0, 0, kNaN}}));
  const Tensor z = of({0, -0., kInf, -1, kNaN});
  const Tensor k = of({kInf, kInf, 0, kNaN, kNaN});
  EXPECT_GIVES(tg::stack({-sp::y0(z), -sp::y1(z), sp::k0(z), sp::k1(z), sp::k0e(z), sp::k1e(z),
                          sp::kv(0.3, z), sp::kve(-2, z)}),
               broadcast_to(k, {8, 5}));
  EXPECT_GIVES(sp::iv(of({0, 2, -2, -0.5, 0.5, 0.5, 3, kNaN}), of({0, 0, 0, 0, -1, kInf, -2, 1})),
               of({1, 0, 0, kInf, kNaN, kInf, -0.21273995923985264, kNaN}));
  EXPECT_GIVES(tg::stack({slope(UNARY(j1), of({0})), slope(UNARY(i1), of({0})),
                          slope([](const Tensor& at) { return sp::iv(1, at); }, of({0}))}),
               tg::full({3, 1}, 0.5));
}

struct Case {
  std::string name;
  table::Function f;
  Tensors points;  // Some are where the method changes.
};

#define ONE(f, ...)                                                   \
  {                                                                   \
    #f, [](const Tensors& v) { return sp::f(v[0]); }, { __VA_ARGS__ } \
  }
#define TWO(f, ...)                                                         \
  {                                                                         \
    #f, [](const Tensors& v) { return sp::f(v[0], v[1]); }, { __VA_ARGS__ } \
  }
#define THREE(f, ...)                                                             \
  {                                                                               \
    #f, [](const Tensors& v) { return sp::f(v[0], v[1], v[2]); }, { __VA_ARGS__ } \
  }

std::vector<Case> cases() {
  const Tensor line = of({-6, -1, 0, 0.5, 1, 21});
  const Tensor positive = of({0.125, 1, 1, 2, 8, 40});
  const Tensor shapes = of({0.25, 1, 3, 2, 0.5, 44});
  const Tensor unit = of({0.125, 0.25, 0.5, 0.5, 0.875, 0.5});
  return {TWO(xlogy, line, positive),
          ONE(log1mexp, -positive),
          ONE(expit, line / 4),
          ONE(log_expit, line / 4),
          ONE(logit, unit),
          ONE(erfcx, line / 4),
          ONE(ndtr, line / 4),
          ONE(log_ndtr, line / 4),
          ONE(ndtri, unit),
          TWO(betaln, shapes, positive),
          TWO(zeta, 1 + positive / 4, shapes),
          TWO(gammainc, shapes, positive),
          TWO(log_gammaincc, shapes, positive),
          TWO(gammaincinv, shapes, unit),
          THREE(log_betainc, shapes, positive, unit),
          ONE(j0, line),
          ONE(y1, positive),
          ONE(i0, line),
          ONE(i1, line),
          ONE(k0, positive),
          TWO(ive, of({-1.5, 0, 1, -2, 21, 3}), positive),
          TWO(kv, line, positive)};
}

class Transforms : public testing::TestWithParam<Case> {};

TEST_P(Transforms, SecondDerivativesMatchDifferencesOfTheFirst) {
  const table::Function& f = GetParam().f;
  const Tensors& x = GetParam().points;
  const auto slopes = [&](const Tensors& at) { return stack(table::value_and_slopes(f, at)); };
  constexpr double kStep = 1e-6;
  Tensors direction;
  Tensors around;
  for (const Tensor& own : x) {
    direction.push_back(uniform(own.shape(), 0.5, 1, direction.size()));
    around.push_back(tg::stack({own + kStep * direction.back(), own - kStep * direction.back()}));
  }
  const Tensor beside = evaluated(slopes)(around);
  const Tensor expected = (beside[{tg::Range{}, 0}] - beside[{tg::Range{}, 1}]) / (2 * kStep);
  const Tensor forward =
      evaluated([&](const Tensors& at) { return tg::jvp(slopes, at, direction).second; })(x);
  const Tensor size = max(abs(expected), 0) + max(abs(beside), {0, 1});
  EXPECT_LT(max(abs(forward - expected) / size).item(), 1e-8) << forward << expected;

  // The Hessian is symmetric, so reverse mode twice gives the same.
  const auto along = [&](const Tensors& at) {
    return sum(slopes(at)[tg::Range{1}] * stack(direction));
  };
  EXPECT_LT(max(abs(stack(evaluated(tg::grad(along))(x)) - forward[tg::Range{1}]) / size).item(),
            1e-12);
}

TEST_P(Transforms, VmapAndF32GiveTheSame) {
  const table::Function& f = GetParam().f;
  const Tensors& x = GetParam().points;
  const Tensor expected = evaluated(f)(x);
  EXPECT_TRUE(close(evaluated(tg::vmap(f))(x), expected, 1e-14));
  Tensors narrow;
  for (const Tensor& own : x) narrow.push_back(convert(own, tg::DType::f32));
  EXPECT_TRUE(close(evaluated(f)(narrow), convert(expected, tg::DType::f32), 3e-7));
}

INSTANTIATE_TEST_SUITE_P(Special, Transforms, testing::ValuesIn(cases()),
                         [](const auto& info) { return info.param.name; });

TEST(Special, CompiledHessianOfAClosedForm) {
  // P(a, x) has the density as its slope in x.
  const auto f = [](const Tensor& v) { return sp::gammainc(v[0], v[1]); };
  const auto density = [](const Tensor& v) {
    return exp((v[0] - 1) * log(v[1]) - v[1] - lgamma(v[0]));
  };
  const Tensor points = tg::tensor<double>({{0.5, 0.25}, {3, 5}, {30, 25}});
  EXPECT_TRUE(close(compiled(tg::vmap(tg::hessian(f)))(points)[{tg::Range{}, 1}],
                    tg::vmap(tg::grad(density))(points)));
}

TEST(Special, BroadcastsAndPromotes) {
  const Tensor x = tg::tensor<float>({0.25, 0.5, 0.75});
  const Tensor a = tg::tensor<int>({1, 2}, {2, 1});
  EXPECT_TRUE(close(sp::betainc(a, 1, x), tg::stack({x, x * x}), 1e-7));
  EXPECT_EQ((sp::ndtr(0.5) * x).dtype(), tg::DType::f32);
  EXPECT_EQ(sp::expit(convert(x, tg::DType::bf16)).dtype(), tg::DType::bf16);
  EXPECT_EQ(sp::kv(1, tg::zeros({0, 2})).shape(), (tg::Shape{0, 2}));
  const auto any_length =
      tg::trace_once([](const Tensor& v) { return sp::gammaincc(1, v); }, tg::placeholder({"n"}));
  EXPECT_TRUE(close(any_length(of({0.5, 3})), exp(-of({0.5, 3}))));
}

TEST(Special, ADiscardedNaNStaysOutOfTheGradient) {
  const auto f = [](const Tensor& a) {
    const Tensor x = of({-1, 2});
    return sum(select(x > 0, sp::log_gammainc(a, x), 0));
  };
  const auto kept = [](const Tensor& a) { return sp::log_gammainc(a, 2); };
  EXPECT_TRUE(close(tg::grad(f)(tg::tensor(3.)), tg::grad(kept)(tg::tensor(3.))));
}

TEST(Special, RefusesAtTheCallersLine) {
  EXPECT_REFUSED(sp::gammainc(tg::ones({2}), tg::ones({3})), "gammainc cannot broadcast");
  EXPECT_REFUSED(sp::ndtr(tg::arange(3)), "ndtr needs floating-point elements");
  EXPECT_REFUSED(sp::j0(tg::ones({2}, tg::DType::c128)), "j0 needs real elements");
  EXPECT_REFUSED(sp::ndtr(tg::arange(3)), "behaviour_test.cc");
}

}  // namespace
