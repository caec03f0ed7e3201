#include <cmath>

#include "tests/support/support.h"

namespace {

using testing::HasSubstr;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;

struct Layer {
  Tensor w, b;
};
TANGRAM_FIELDS(Layer, w, b);

struct Model {
  std::vector<Layer> layers;
  double scale = 1;
};
TANGRAM_FIELDS(Model, layers, scale);

Model model() { return {{{tensor({1., 2.}), tensor(3.)}, {tensor({4., 5.}), tensor(6.)}}, 2}; }

Tensor cube(X x) { return x * x * x; }

TEST(Grad, NestsToAnyOrder) {
  EXPECT_EQ(tg::grad(cube)(tensor(2.)).item(), 12);
  EXPECT_EQ(tg::grad(tg::jit(tg::grad(cube)))(tensor(2.)).item(), 12);
  EXPECT_NEAR(tg::jit(tg::grad(tg::grad(tg::grad(tg::sin))))(tensor(1.)).item(), -std::cos(1),
              1e-15);
}

TEST(Grad, KeepsLevelsApartWhenAClosureCapturesAnOuterVariable) {
  // d/dx (x · d/dy (x + y)) is 1, and 2 if the two perturbations are confused.
  const auto outer = [](X x) { return x * tg::grad([&](X y) { return x + y; })(x); };
  EXPECT_EQ(tg::grad(outer)(tensor(5.)).item(), 1);
  const auto product = [](X x) { return tg::grad([&](X y) { return x * x * y; })(x); };
  EXPECT_EQ(tg::jvp(product, tensor(5.), tensor(1.)).second.item(), 10);
}

TEST(Grad, HasTheArgumentsStructure) {
  const auto loss = [](const Model& m, X x) {
    return m.scale * tg::sum(m.layers[0].w * x) * m.layers[1].b;
  };
  const auto [value, slope] = tg::value_and_grad(loss)(model(), tensor({1., -1.}));
  EXPECT_EQ(value.item(), -12);
  EXPECT_TRUE(close(slope.layers[0].w, tensor({12., -12.})));
  EXPECT_TRUE(close(slope.layers[1].w, tensor({0., 0.})));
  EXPECT_EQ(slope.layers[1].b.item(), -2);
}

TEST(Grad, TakesOtherArgumentsByPosition) {
  const auto f = [](X a, X count, X b) { return a * b * b * tg::convert(count, tg::DType::f64); };
  const auto [by_b, by_a] = tg::grad<2, 0>(f)(tensor(2.), tensor(10), tensor(3.));
  EXPECT_EQ(by_a.item(), 90);
  EXPECT_EQ(by_b.item(), 120);
}

TEST(Grad, StopsWhereToldAtEveryOrder) {
  const auto f = [](X x) { return x * x * tg::stop_gradient(x); };
  EXPECT_EQ(tg::grad(f)(tensor(3.)).item(), 18);
  EXPECT_EQ(tg::grad(tg::grad(f))(tensor(3.)).item(), 6);
}

TEST(Jvp, TakesATupleOfArguments) {
  const auto f = [](X a, X b) { return std::pair(a * b, a > b); };
  const auto [y, dy] =
      tg::jvp(f, std::tuple(tensor(2.), tensor(3.)), std::tuple(tensor(1.), tensor(10.)));
  EXPECT_EQ(y.first.item(), 6);
  EXPECT_EQ(dy.first.item(), 23);
  EXPECT_TRUE(close(dy.second, tensor(false)));
}

TEST(Jvp, NestsAroundAGradientOfSeveralArguments) {
  const auto slope = tg::grad([](X a, X b) { return a * a * b; });
  const std::tuple at(tensor(2.), tensor(3.));
  EXPECT_EQ(tg::jvp(slope, at, std::tuple(tensor(1.), tensor(10.))).second.item(), 46);
}

TEST(Vjp, GivesZerosForIntegers) {
  const auto f = [](X n, X x) { return x * tg::convert(n, tg::DType::f64); };
  const auto [y, pull_back] = tg::vjp(f, std::tuple(tensor({2, 3}), tensor(5.)));
  const auto [by_n, by_x] = pull_back(tensor({1., 10.}));
  EXPECT_TRUE(close(y, tensor({10., 15.})));
  EXPECT_TRUE(close(by_n, tensor({0, 0})));
  EXPECT_EQ(by_x.item(), 32);
}

TEST(Linearize, GivesALinearFunctionThatTransposes) {
  const Tensor x = tensor({1., 2.});
  const auto [y, push_forward] = tg::linearize([](X v) { return tg::sum(cube(v)); }, x);
  EXPECT_EQ(y.item(), 9);
  EXPECT_EQ(push_forward(tensor({1., 0.})).item(), 3);
  EXPECT_EQ(tg::jit(push_forward)(tensor({0., 1.})).item(), 12);
  const auto pull_back = tg::linear_transpose(push_forward, x);
  EXPECT_TRUE(close(pull_back(tensor(2.)), tensor({6., 24.})));
  EXPECT_EQ(tg::linear_transpose(pull_back, y)(tensor({1., 1.})).item(), 15);
}

TEST(LinearTranspose, IsDifferentiableInWhatItCaptures) {
  const auto f = [](X w) {
    return tg::linear_transpose([&](X v) { return tg::exp(w) * v; }, w)(tensor(2.));
  };
  EXPECT_DOUBLE_EQ(tg::grad(f)(tensor(1.)).item(), 2 * std::exp(1));
}

TEST(LinearTranspose, IgnoresWhatTheResultDoesNotUse) {
  const auto f = [](X v) { return std::pair(v * v, 2 * v).second; };
  EXPECT_EQ(tg::linear_transpose(f, tensor(0.))(tensor(3.)).item(), 6);
}

TEST(Fields, CombineWholeStructures) {
  const Model doubled = tg::add_fields(model(), tg::scale_fields(model(), 1));
  EXPECT_TRUE(close(doubled.layers[1].w, tensor({8., 10.})));
  EXPECT_EQ(doubled.scale, 2);
  EXPECT_EQ(tg::sum_fields(model()).item(), 21);
  EXPECT_EQ(tg::dot_fields(model(), doubled).item(), 182);
  EXPECT_TRUE(close(tg::sum_fields(std::tuple(tensor(1.f), std::array{tensor(2), tensor(3.)})),
                    tensor(6.)));
  EXPECT_THAT(
      error_of([] { tg::add_fields(model(), Model()); }),
      HasSubstr("the structures differ: one has vectors of lengths [2], and the other of [0]"));
}

TEST(Errors, NameFieldsAndTheEnclosingTransforms) {
  const auto f = [](const Model& m) { return m.layers[1].w + tg::zeros({3}); };
  const std::string message = error_of([&] { tg::jit(tg::grad(f))(tg::named("net", model())); });
  const std::string place = "tests/api/transforms_test.cc:" + std::to_string(__LINE__ - 1);
  EXPECT_THAT(message, HasSubstr("left:  net.layers[1].w f64[2]\n  right: f64[3]\n"
                                 "note: while tracing the gradient requested at " +
                                 place + "\nnote: while tracing the jit requested at " + place));
}

TEST(Errors, SayWhatCannotBeDifferentiated) {
  EXPECT_THAT(error_of([] { tg::grad(tg::sin)(1.); }),
              HasSubstr("cannot differentiate with respect to plain C++ values"));
  EXPECT_THAT(error_of([] { tg::jvp(tg::sin, 1., 1.); }),
              HasSubstr("help: pass tangram::tensor(x)"));
  EXPECT_THAT(
      error_of([] { tg::grad(cube)(tensor({1., 2.})); }),
      HasSubstr("a gradient needs the first result to be a floating-point scalar, not f64[2]"));
  EXPECT_THAT(
      error_of([] { tg::grad([](X n) { return tg::convert(n, tg::DType::f64); })(tensor(1)); }),
      HasSubstr("cannot differentiate with respect to argument 0 (arg0): it is i32[]"));
  EXPECT_THAT(error_of([] { tg::jvp(cube, tensor(1.), tensor(1.f)); }),
              HasSubstr("argument 0 (arg0) has to be f64[], but is f32[]"));
  EXPECT_THAT(error_of([] { tg::linear_transpose(cube, tensor(1.)); }),
              HasSubstr("tg.mul is not linear"));
  EXPECT_THAT(error_of([] { tg::linear_transpose([](X x) { return x + 1; }, tensor(1.)); }),
              HasSubstr("tg.add is not linear"));
}

TEST(Errors, CatchTracedTensorsWhereValuesAreNeeded) {
  EXPECT_THAT(error_of([] { tg::grad([](X x) { return x.item() > 0 ? x : -x; })(tensor(1.)); }),
              HasSubstr("use tangram::select, cond or while_loop"));
  Tensor escaped;
  tg::jit([&](X x) { return escaped = x + 1; })(tensor(1.));
  EXPECT_THAT(error_of([&] { escaped * 2; }), HasSubstr("belongs to a trace that has ended"));
  EXPECT_EQ(tg::grad(cube)(tensor(1.)).item(), 3);
}

}  // namespace
