// vmap, and what is built on it. ops_test.cc holds it against a loop for every op.

#include <cmath>
#include <complex>
#include <tuple>
#include <utility>

#include "tests/support/support.h"

namespace {

using tg::Tensor;
using tg::tensor;

struct Line {
  Tensor slope, offset;
};
TANGRAM_FIELDS(Line, slope, offset);

Tensor on_line(const Line& line, Tensor x) { return line.slope * x + line.offset; }

TEST(Vmap, TakesAndPlacesAnyAxis) {
  const Tensor a = uniform({4, 3}, -1, 1, 1);
  const Tensor b = uniform({3, 5}, -1, 1, 2);
  EXPECT_GIVES(tg::vmap(tg::matmul, {.in_axes = {tg::unmapped, -1}, .out_axes = {1}})(a, b),
               tg::matmul(a, b));
  EXPECT_GIVES(tg::vmap(tg::vmap(tg::dot, {{tg::unmapped, 1}}), {{0, tg::unmapped}})(a, b),
               tg::matmul(a, b));

  const auto [rows, same] =
      tg::vmap([&](Tensor row) { return std::pair(row, b); }, {.out_axes = {1, 0}})(a);
  EXPECT_TRUE(close(rows, tg::transpose(a)));
  EXPECT_TRUE(close(same, tg::broadcast_to(b, {4, 3, 5})));
  EXPECT_EQ(tg::vmap(tg::exp)(tg::zeros({0, 2})).shape(), tg::Shape({0, 2}));
}

TEST(Vmap, MapsIndices) {
  const Tensor x = tensor({1., 2., 3.});
  const auto window = [&](Tensor start) {
    return tg::dynamic_slice(x, {start}, {2}, {tg::OutOfRange::clamp});
  };
  EXPECT_GIVES(tg::vmap(window)(tensor({1, 0, 9})), tensor({{2., 3.}, {1., 2.}, {2., 3.}}));
  const auto cleared = [&](Tensor i) {
    return tg::scatter(x, i, 0, {.out_of_range = tg::OutOfRange::drop});
  };
  EXPECT_GIVES(tg::vmap(cleared)(tensor({2, 5})), tensor({{1., 2., 0.}, {1., 2., 3.}}));
}

TEST(Vmap, NestsWithGradInEitherOrder) {
  const Line line{tensor(2.), tensor(1.)};
  const Tensor xs = tensor({1., 3.});
  const auto loss = [](const Line& l, Tensor x) { return tg::square(on_line(l, x)); };
  const tg::VmapOptions over_x{.in_axes = {tg::unmapped, 0}};
  EXPECT_GIVES(tg::vmap(tg::grad(loss), over_x)(line, xs).slope, tensor({6., 42.}));
  EXPECT_GIVES(
      tg::grad([&](const Line& l) { return tg::sum(tg::vmap(loss, over_x)(l, xs)); })(line).slope,
      tensor(48.));

  const auto guarded = [](Tensor x) { return tg::select(x > 0, tg::sqrt(x), 0); };
  EXPECT_GIVES(tg::vmap(tg::grad(guarded))(tensor({-1., 4.})), tensor({0., 0.25}));
  EXPECT_GIVES(tg::grad([&](Tensor x) { return tg::sum(tg::map(guarded, x)); })(tensor({-1., 4.})),
               tensor({0., 0.25}));
}

TEST(Vmap, SaysWhatDoesNotFit) {
  const Tensor x = tg::zeros({2, 3});
  EXPECT_REFUSED(
      tg::vmap(tg::pow)(x, tg::zeros({3})),
      "cannot map axis 0 of f64[2, 3] in argument 0 together with axis 0 of f64[3] in argument 1");
  EXPECT_REFUSED(tg::vmap(tg::pow)(x, tensor(2.)), "no axis 0 in the argument f64[]");
  EXPECT_REFUSED(tg::vmap(tg::exp, {.in_axes = {0, 0}})(x),
                 "one for each of the 1 arguments, not 2");
  EXPECT_REFUSED(tg::vmap(tg::exp, {.in_axes = {tg::unmapped}})(x), "needs a tensor to map over");
  EXPECT_REFUSED(tg::vmap(tg::exp, {.out_axes = {2}})(x), "no axis 2 in the result");
  EXPECT_REFUSED(tg::build({2, 3}, [](Tensor i) { return i; }),
                 "takes 1 indices, but the shape [2, 3] has 2 axes");
  EXPECT_REFUSED(tg::build({1L << 40, 1L << 40}, [](Tensor i, Tensor j) { return i + j; }),
                 "more than 2^44 elements");
  EXPECT_REFUSED(tg::zip_with(tg::pow, x, tg::zeros({2})), "zip_with cannot broadcast");
}

TEST(Elementwise, ProgramsBecomeBulkOps) {
  const Tensor x = tensor({1., 2., 4.});
  EXPECT_GIVES(tg::build({2, 3}, [&](Tensor i, Tensor j) { return 10 * i + x[j]; }),
               tensor({{1., 2., 4.}, {11., 12., 14.}}));
  EXPECT_GIVES(tg::build({2}, [&](Tensor i) { return x * i; }),
               tensor({{0., 0., 0.}, {1., 2., 4.}}));
  EXPECT_GIVES(tg::map(tg::grad(tg::square), tensor({{1., 2.}})), tensor({{2., 4.}}));
  EXPECT_GIVES(tg::zip_with(tg::maximum, tensor({{0.}, {3.}}), x),
               tensor({{1., 2., 4.}, {3., 3., 4.}}));

  const Tensor square = tensor({{1, 2}, {3, 4}});
  EXPECT_GIVES(tg::gather_by(square, {2, 2}, [](Tensor i, Tensor j) { return std::tuple(j, i); }),
               tg::transpose(square));
  EXPECT_GIVES(
      tg::scatter_by(tg::zeros({2}), x, [](Tensor i) { return i % 2; }, {tg::Combine::add}),
      tensor({5., 2.}));
}

TEST(Elementwise, AGradientNeedsMemoryInProportionToItsFunction) {
  constexpr int kSize = 10'000;
  const auto energy = [](Tensor x) {
    return tg::sum(tg::build({kSize - 1}, [&](Tensor i) { return tg::square(x[i + 1] - x[i]); }));
  };
  const Tensor x = tg::linspace(1, kSize, kSize);
  const auto slope = tg::jit(tg::grad(energy));
  EXPECT_TRUE(close(slope(x)[tensor({0, 1, -1})], tensor({-2., 0., 2.})));
  EXPECT_LE(slope.compile(x).workspace_bytes(), 5 * sizeof(double) * kSize);
}

TEST(Jacobian, IsTheSameInEitherMode) {
  const auto polar = [](Tensor p) {
    return tg::stack({p[0] * tg::cos(p[1]), p[0] * tg::sin(p[1]), p[0]});
  };
  const Tensor p = tensor({2., 0.5});
  const Tensor expected =
      tensor({{std::cos(0.5), -2 * std::sin(0.5)}, {std::sin(0.5), 2 * std::cos(0.5)}, {1., 0.}});
  EXPECT_GIVES(tg::jacfwd(polar)(p), expected);
  EXPECT_GIVES(tg::jacrev(polar)(p), expected);
  EXPECT_GIVES(tg::jacobian(polar)(p), expected);
  EXPECT_EQ(tg::jacobian([](Tensor m) { return m[0]; })(tg::zeros({2, 3})).shape(),
            tg::Shape({3, 2, 3}));
}

TEST(Jacobian, FillsStructures) {
  const Line line{tensor(2.), tensor({1., 0.})};
  const Tensor x = tensor({3., 4.});
  EXPECT_GIVES(tg::jacobian(on_line)(line, x).slope, x);
  EXPECT_GIVES(tg::jacrev(on_line)(line, x).offset, tg::eye(2));
  EXPECT_GIVES(tg::jacfwd([](Tensor t) { return Line{t * t, t}; })(tensor(3.)).slope, tensor(6.));

  const auto swapped = [](const Line& l) { return Line{l.offset, 5 * l.slope}; };
  for (const std::vector<Line>& rows : {tg::jacfwd(swapped)(line), tg::jacrev(swapped)(line)}) {
    EXPECT_TRUE(close(rows[0].offset, tg::eye(2)));
    EXPECT_TRUE(close(rows[0].slope, tg::zeros({2})));
    EXPECT_TRUE(close(rows[1].slope, tensor(5.)));
  }
  EXPECT_REFUSED(tg::jacobian(tg::is_nan)(x), "cannot differentiate result, which is bool[2]");
}

TEST(Jacobian, HasADerivativeInEachPartOfAComplexArgument) {
  using namespace std::complex_literals;
  const Tensor z = tensor({1.0 + 2i});
  const auto both = [](Tensor w) { return tg::concatenate({w * w, tg::conj(w)}); };
  const Tensor expected = tensor({2.0 + 4i, -4.0 + 2i, 1.0 + 0i, 0.0 - 1i}, {2, 1, 2});
  EXPECT_GIVES(tg::jacfwd(both)(z), expected);
  EXPECT_GIVES(tg::jacrev(both)(z), expected);
  EXPECT_GIVES(tg::jacobian(tg::abs)(tensor(3.0 + 4i)), tensor({0.6, 0.8}));
  const auto phase = [](Tensor t) { return tg::complex(tg::cos(t), tg::sin(t)); };
  EXPECT_GIVES(tg::jacrev(phase)(tensor(0.5)), tensor(1i * std::exp(0.5i)));
}

TEST(Jacobian, PassesAuxiliaryResultsOn) {
  const auto f = [](Tensor x) { return std::pair(x * x, std::pair(x > 1, x + 1)); };
  const auto [slopes, auxiliary] = compiled(tg::jacobian_with_aux(f))(tensor({1.0, 3.0}));
  EXPECT_TRUE(close(slopes, tensor({{2.0, 0.0}, {0.0, 6.0}})));
  EXPECT_TRUE(close(auxiliary.first, tensor({false, true})));
  EXPECT_TRUE(close(auxiliary.second, tensor({2.0, 4.0})));
}

TEST(Jacobian, PicksTheModeWithTheSmallerBatch) {
  const auto has_large_basis = [](auto f, int64_t size) {
    tg::save(scratch_file("jacobian.mlir"), f, tg::zeros({size}));
    return contents_of(scratch_file("jacobian.mlir")).find("500x500x") != std::string::npos;
  };
  const auto few = [](Tensor x) { return tg::cumsum(x)[tg::Range{-2}]; };
  const auto many = [](Tensor x) { return tg::cumsum(tg::tile(x, {250})); };
  EXPECT_TRUE(has_large_basis(tg::jacfwd(few), 500));
  EXPECT_FALSE(has_large_basis(tg::jacobian(few), 500));
  EXPECT_TRUE(has_large_basis(tg::jacrev(many), 2));
  EXPECT_FALSE(has_large_basis(tg::jacobian(many), 2));
}

TEST(Hessian, AgreesWithEveryNesting) {
  const auto f = [](Tensor x) { return x[0] * x[0] * x[1] + tg::exp(x[1]); };
  const Tensor x = tensor({3., 0.});
  const Tensor expected = tensor({{0., 6.}, {6., 1.}});
  EXPECT_GIVES(tg::hessian(f)(x), expected);
  EXPECT_GIVES(tg::jacfwd(tg::jacfwd(f))(x), expected);
  EXPECT_GIVES(tg::jacrev(tg::jacfwd(f))(x), expected);
  EXPECT_GIVES(tg::jacrev(tg::jacrev(f))(x), expected);
  EXPECT_GIVES(tg::hvp(f, x, tensor({1., 2.})), tensor({12., 8.}));

  const auto product = [](const Line& l) { return l.slope * l.slope * l.offset; };
  const std::vector<Line> rows = tg::hessian(product)(Line{tensor(3.), tensor(5.)});
  EXPECT_TRUE(close(tg::stack({rows[0].slope, rows[0].offset, rows[1].slope, rows[1].offset}),
                    tensor({10., 6., 6., 0.})));
}

TEST(Grad, PassesAuxiliaryOutputsOn) {
  const auto f = [](Tensor x) { return std::pair(tg::sum(x * x), Line{tg::argmax(x), 2 * x}); };
  const Tensor x = tensor({1., 3.});
  const auto [slope, auxiliary] = tg::jit(tg::grad(f))(x);
  EXPECT_TRUE(close(slope, tensor({2., 6.})));
  EXPECT_EQ(auxiliary.slope.item(), 1);
  EXPECT_GIVES(tg::value_and_grad(f)(x).first.first, tensor(10.));
  // An outer derivative sees them.
  EXPECT_GIVES(tg::jvp([&](Tensor at) { return tg::grad(f)(at).second.offset; }, x, x).second,
               2 * x);
}

TEST(TangentPart, IsZeroWithADerivative) {
  const auto f = [](Tensor x) { return tg::round(x) + tg::tangent_part(x * x); };
  EXPECT_GIVES(f(tensor(2.6)), tensor(3.));
  EXPECT_GIVES(tg::grad(f)(tensor(2.6)), tensor(5.2));
  EXPECT_GIVES(tg::hessian(f)(tensor(2.6)), tensor(2.));
}

TEST(Vmap, StacksQuantizedTensors) {
  const Tensor rows = tg::tensor({{1.0, 2.0}, {100.0, 200.0}});
  const auto through = [](const Tensor& x) {
    return dequantize(tg::vmap([](const Tensor& row) { return tg::quantize(row); })(x), tg::Site());
  };
  EXPECT_TRUE(close(on_both_targets(through, rows) / rows, tg::ones({2, 2}), 1e-2));
  EXPECT_REFUSED(tg::grad([&](const Tensor& x) { return tg::sum(through(x)); })(rows),
                 "derivatives cannot pass through its rounding");
}

TEST(Jacobian, TakesAnyArgument) {
  const auto f = [](const Tensor& a, const Tensor& b) { return tg::sum(a * b * b); };
  const Tensor a = tg::tensor({1.0, 2.0});
  EXPECT_GIVES(tg::jacrev<1>(f)(a, 3 * a), 6 * a * a);
  EXPECT_GIVES(tg::hessian<1>(f)(a, 3 * a), tg::tensor({{2.0, 0.0}, {0.0, 4.0}}));
}

}  // namespace
