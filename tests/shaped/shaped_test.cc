// Shaped tensors as a program uses them: each result's C++ type, and its value.

#include <tangram/optimizers.h>
#include <tangram/shaped_layers.h>

#include <array>
#include <complex>
#include <concepts>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include "tests/support/support.h"

namespace {

using testing::HasSubstr;
using tg::dynamic;
using tg::Shaped;
using tg::Tensor;

template <tg::Dim... kDims>
using Real = Shaped<double, kDims...>;

// It compiles only for exactly that type.
template <typename Wanted, std::same_as<Wanted> Given>
testing::AssertionResult is(const Given& given, const Tensor& expected) {
  return close(given, expected);
}

template <tg::Dim... kDims>
Real<kDims...> drawn(uint64_t seed) {
  return Real<kDims...>(uniform({kDims.size...}, 0.5, 2, seed));
}

#define EXPECT_IS(given, expected, ...) EXPECT_TRUE((is<__VA_ARGS__>(given, expected)))

TEST(Shaped, ChecksTheWayBackFromATensor) {
  const Tensor x = tg::ones({2, 3});
  EXPECT_TRUE(close(Real<2, 3>(x), x));
  EXPECT_TRUE(close(Real<"n", dynamic>(x), x));
  EXPECT_REFUSED((Real<3, 2>(x)), "f64[2, 3] does not have the shaped type f64[3, 2]");
  EXPECT_REFUSED(Real<dynamic>(x), "does not have the shaped type f64[?]");
  EXPECT_REFUSED((Real<"n", "n">(x)), "does not have the shaped type f64[n, n]");
  EXPECT_REFUSED((Shaped<float, 2, 3>(x)), "tangram::convert");
  EXPECT_REFUSED((Real<2, 4>(Real<2, dynamic>(x))), "shaped_test.cc:" + std::to_string(__LINE__));
  EXPECT_REFUSED(Real<2>(Tensor()), "is empty");
  static_assert(!std::convertible_to<Tensor, Real<2, 3>>);
  static_assert(!std::assignable_from<Tensor&&, Real<2>> &&
                !std::is_assignable_v<Real<2>, Real<2>>);
  static_assert(sizeof(Real<2, 3>) == sizeof(Tensor));
}

TEST(Shaped, ConvertsToTypesThatSayLess) {
  const Real<2, 2> x = tg::eye<double, 2>();
  const Real<"n", "n"> square = x;
  Real<dynamic, dynamic> ranked;
  ranked = square;
  const Tensor plain = ranked;
  EXPECT_TRUE(close(plain, tg::eye(2)));
  EXPECT_EQ(ranked.extent(1), 2);
  EXPECT_EQ(x.at({1, 1}), 1);
  static_assert(Real<"n", 3>::dim(-1) == 3 && Real<"n", 3>::dim(0) == tg::Dim("n"));
  std::ostringstream text;
  text << x;
  EXPECT_EQ(text.str(), to_string(plain));
}

TEST(Shaped, HoldsANameToOneExtent) {
  const Real<"n"> one(tg::ones({1}));
  const Real<"n"> five(tg::ones({5}));
  EXPECT_REFUSED(one + five, "the extent `n` is 1 in a tensor of type f64[n], but 5 in");
  EXPECT_REFUSED(one * Real<dynamic>(five), "the extent `n` is 1");
  EXPECT_REFUSED(tg::dot(one, five), "shaped_test.cc:" + std::to_string(__LINE__));
  EXPECT_REFUSED(five - one, "shaped_test.cc:" + std::to_string(__LINE__));
}

TEST(Shaped, IsNeverWeaklyTyped) {
  const auto halves = tg::iota<int, 2>() * 0.5;
  EXPECT_IS((halves * tg::ones<float, 2>()), tg::tensor({0., .5}), Real<2>);
  const Shaped<float, 2> given_way(tg::arange(2) * 0.5);
  EXPECT_TRUE(close(given_way, tg::tensor({0.f, .5f})));
}

TEST(Shaped, Elementwise) {
  const auto a = drawn<2, 1>(1);
  const Real<"n"> b = drawn<3>(2);
  const Tensor x = a;
  const Tensor y = b;
  EXPECT_IS(2 * a - b / 3 + -a, 2 * x - y / 3 + -x, Real<2, "n">);
  EXPECT_IS(~(a < b) | (a == b) | (1 != b), ~(x < y) | (x == y) | (1 != y), Shaped<bool, 2, "n">);
  EXPECT_IS(tg::pow(tg::exp(a), b), tg::pow(tg::exp(x), y), Real<2, "n">);
  EXPECT_IS(tg::select(a > 1, b, 0), tg::select(x > 1, y, 0), Real<2, "n">);
  EXPECT_IS(tg::clamp(b, 0.7, a), tg::clamp(y, 0.7, x), Real<2, "n">);
  EXPECT_IS(tg::abs(tg::complex(a, 1)), tg::hypot(x, 1), Real<2, 1>);
  EXPECT_IS(tg::polygamma(1, tg::gelu(a)), tg::polygamma(1, tg::gelu(x)), Real<2, 1>);
  EXPECT_IS(tg::convert<int>(b) << 2, tg::convert(y, tg::DType::i32) * 4, Shaped<int, "n">);
  auto total = a;
  total += a;
  total *= 3;
  EXPECT_TRUE(close(total, 6 * x));
  // A scalar goes wherever a number does.
  EXPECT_IS(tg::sum(a) * y, tg::sum(x) * y, Tensor);
}

TEST(Shaped, Reductions) {
  const Real<"n", 3, 4> a = drawn<2, 3, 4>(1);
  const Tensor x = a;
  EXPECT_IS(tg::mean(a), tg::mean(x), Real<>);
  EXPECT_IS((tg::sum<1, -1>(a)), tg::sum(x, {1, 2}), Real<"n">);
  EXPECT_IS(tg::variance<0>(a, tg::keep_dims), tg::variance(x, 0, {.keep_dims = true}),
            Real<1, 3, 4>);
  EXPECT_IS(tg::argmax<1>(a), tg::argmax(x, 1), Shaped<int64_t, "n", 4>);
  EXPECT_IS(tg::cumsum<1>(a > 1), tg::cumsum(x > 1, 1), Shaped<int64_t, "n", 3, 4>);
  EXPECT_IS(tg::log_softmax<1>(tg::softmax(a)), tg::log_softmax(tg::softmax(x), 1),
            Real<"n", 3, 4>);
  EXPECT_IS(tg::sort<{.axis = 1}>(a), tg::sort(x, {.axis = 1}), Real<"n", 3, 4>);
  EXPECT_IS(tg::argsort(a), tg::argsort(x), Shaped<int64_t, "n", 3, 4>);
  EXPECT_IS(tg::roll<1>(tg::reverse<2>(a), 1), tg::roll(tg::reverse(x, 2), 1, 1), Real<"n", 3, 4>);
}

template <tg::Dim kRows, tg::Dim kColumns>
Real<kRows, kRows> gram(const Real<kRows, kColumns>& a) {
  return tg::matmul(a, tg::transpose(a));
}

TEST(Shaped, Products) {
  const Real<"n", 2, 3> a = drawn<5, 2, 3>(1);
  const auto b = drawn<3, 4>(2);
  const Tensor product = tg::matmul(a.tensor(), b.tensor());
  EXPECT_IS(tg::matmul(a, b), product, Real<"n", 2, 4>);
  EXPECT_IS(tg::einsum<"...j,jk->...k">(a, b), product, Real<"n", 2, 4>);
  EXPECT_IS(gram(2 * b), 4 * tg::einsum("ik,jk", b.tensor(), b.tensor()), Real<3, 3>);
  EXPECT_IS(tg::einsum<"ji">(b), tg::transpose(b.tensor()), Real<4, 3>);
  EXPECT_IS(tg::einsum<"nij,jk,k->n">(a, b, b[0]), tg::sum(product * b[0].tensor(), {1, 2}),
            Real<"n">);
}

TEST(Shaped, Structure) {
  const Real<"n", 6> a = drawn<4, 6>(1);
  const Tensor x = a;
  EXPECT_IS((tg::reshape<"n", 2, -1>(a)), tg::reshape(x, {4, 2, 3}), Real<"n", 2, 3>);
  EXPECT_IS((tg::reshape<6, -1>(a)), tg::reshape(x, {6, 4}), Real<6, "n">);
  EXPECT_IS((tg::reshape<-1, 8>(a)), tg::reshape(x, {3, 8}), Real<dynamic, 8>);
  EXPECT_REFUSED((tg::reshape<-1, 5>(a)), "reshape cannot fit 24 elements into the shape [-1, 5]");
  EXPECT_IS(tg::flatten<1>(tg::split_axis<1, 3, 2>(a)), x, Real<"n", 6>);
  EXPECT_IS(tg::squeeze<1>(tg::expand_dims<1>(tg::transpose(a))), tg::transpose(x), Real<6, "n">);
  EXPECT_IS((tg::broadcast_to<2, 6>(a[1])), tg::stack({x[1], x[1]}), Real<2, 6>);
  EXPECT_IS(tg::concatenate<1>(a, a, a), tg::tile(x, {3}), Real<"n", 18>);
  EXPECT_IS(tg::concatenate(a, a), tg::tile(x, {2, 1}), Real<dynamic, 6>);
  EXPECT_IS(tg::stack<-1>(a, a), tg::stack({x, x}, -1), Real<"n", 6, 2>);
  EXPECT_IS((tg::slice<1, 1, tg::to_end, 2>(a)), (x[{tg::Range{}, tg::Range{1, 6, 2}}]),
            Real<"n", 3>);
  EXPECT_IS((tg::take<1, -1>(a)), tg::take(x, 5, 1), Real<"n">);
  EXPECT_IS((tg::split<3, 1>(a)[2]), tg::slice(x, {1, 4}), Real<"n", 2>);
  const auto indices = tg::iota<int, 2>();
  EXPECT_IS(a[indices], tg::slice(x, {0, 0, 2}), Real<2, 6>);
  EXPECT_IS(tg::take<1>(a, indices), tg::slice(x, {1, 0, 2}), Real<"n", 2>);
  EXPECT_IS(tg::take_along_axis<1>(a, tg::argmax<1>(a, tg::keep_dims)),
            tg::max(x, 1, {.keep_dims = true}), Real<"n", 1>);
  EXPECT_IS((tg::one_hot<double, 2>(indices)), tg::eye(2), Real<2, 2>);
}

TEST(Shaped, Windows) {
  const Real<"n", 2, 7, 8> a = drawn<1, 2, 7, 8>(1);
  const auto kernel = drawn<4, 2, 3, 3>(2);
  const auto bias = drawn<4>(3);
  const Tensor x = a;
  EXPECT_IS(tg::conv(a, kernel), tg::conv(x, kernel.tensor()), Real<"n", 4, 5, 6>);
  EXPECT_IS((tg::conv<{.stride = 2, .padding = {1, 0}}>(a, kernel, bias)),
            tg::conv(x, kernel.tensor(), {.bias = bias, .stride = 2, .padding = {1, 0}}),
            Real<"n", 4, 4, 3>);
  EXPECT_IS((tg::max_pool<{2, 2}>(a)), tg::max_pool(x, {2, 2}), Real<"n", 2, 3, 4>);
  EXPECT_IS((tg::avg_pool<3, {.same = true}>(a)), tg::avg_pool(x, {3}, {.same = true}),
            Real<"n", 2, 7, 3>);
}

TEST(Shaped, LinearAlgebra) {
  const Real<"n", "n"> a = drawn<3, 3>(1) + 6 * tg::eye<double, 3>();
  const Real<"n"> b = drawn<3>(2);
  EXPECT_IS(tg::matvec(a, tg::solve(a, b)), b, Real<"n">);
  EXPECT_IS(tg::lstsq(a, b), tg::matvec(tg::pinv(a), b), Real<"n">);
  EXPECT_IS(tg::triangular_solve<{.lower = false}>(a, b), tg::solve(tg::triu(a), b), Real<"n">);
  EXPECT_IS(tg::slogdet(a).second, tg::log(tg::det(a)), Real<>);
  EXPECT_IS(tg::eigh(a).first, tg::eigh(a.tensor()).values, Real<"n">);
  EXPECT_IS(tg::eig(a).first, tg::eig(a.tensor()).values, Shaped<std::complex<double>, "n">);
  const auto wide = drawn<2, 3>(3);
  const auto [u, s, vh] = tg::svd(wide);
  EXPECT_IS(tg::matmul(tg::matmul(u, tg::embed_diag(s)), vh), wide, Real<2, 3>);
  const auto [q, r] = tg::qr(wide);
  EXPECT_IS(tg::matmul(q, tg::triu(r)), wide, Real<2, 3>);
}

TEST(Shaped, DrawsRandomNumbers) {
  const Tensor key = tg::random::key(1);
  EXPECT_IS((tg::random::normal<double, 2, 3>(key)), tg::random::normal(key, {2, 3}), Real<2, 3>);
  EXPECT_IS((tg::random::uniform<double, 2>(key)), tg::random::uniform(key, {2}), Real<2>);
}

struct Line {
  Real<3> slope;
  double scale = 2;
  Real<> offset;
};
TANGRAM_FIELDS(Line, slope, scale, offset);

Real<> height(const Line& line, const Real<3>& x) {
  return line.scale * tg::dot(line.slope, x) + line.offset;
}

Line a_line() { return {.slope = drawn<3>(1), .offset = tg::ones<double>()}; }

TEST(Shaped, GradAndJitKeepTheTypes) {
  const auto x = drawn<3>(2);
  const auto [value, slope] = compiled(tg::value_and_grad(height))(a_line(), x);
  EXPECT_IS(value, height(a_line(), x), Real<>);
  EXPECT_IS(slope.slope, 2 * x, Real<3>);
  const auto with_extra = [](const Real<3>& v) { return std::pair(tg::sum(v * v), -v); };
  const auto [gradient, extra] = tg::grad(with_extra)(x);
  EXPECT_IS(gradient, 2 * x, Real<3>);
  EXPECT_IS(extra, -x, Real<3>);
  EXPECT_IS(tg::jvp([](const Real<3>& v) { return tg::sum(v * v); }, x, x).second,
            2 * tg::dot(x, x), Real<>);
}

TEST(Shaped, JacobiansHaveBothShapes) {
  const auto m = drawn<2, 3>(3);
  const auto x = drawn<3>(2);
  const auto apply = [&](const Real<3>& v) { return tg::matvec(m, v); };
  EXPECT_IS(tg::jacobian(apply)(x), m, Real<2, 3>);
  EXPECT_IS(tg::jacobian([&](Tensor v) { return apply(Real<3>(v)); })(x.tensor()), m, Tensor);
  EXPECT_IS(tg::hessian([&](const Real<3>& v) { return tg::sum(tg::square(apply(v))); })(x),
            2 * tg::matmul(tg::transpose(m), m), Real<3, 3>);

  const auto in_line =
      tg::jacrev([&](const Line& line) { return apply(line.slope) + line.offset; })(a_line());
  EXPECT_IS(in_line[&Line::slope], m, Real<2, 3>);
  EXPECT_IS(in_line[&Line::offset], tg::ones({2}), Real<2>);
  EXPECT_TRUE(std::isnan(in_line[&Line::scale]));
  const auto of_line = tg::jacfwd([](const Real<3>& v) { return Line{2 * v, 1, tg::sum(v)}; })(x);
  EXPECT_IS(of_line[&Line::slope], 2 * tg::eye(3), Real<3, 3>);
  EXPECT_IS(of_line[&Line::offset], tg::ones({3}), Real<3>);
}

TEST(Shaped, VmapAddsItsAxis) {
  const Real<"batch", 3> xs = drawn<5, 3>(2);
  const auto length = [](const Real<3>& x) { return tg::norm(x); };
  EXPECT_IS(tg::vmap(length)(xs), tg::norm<1>(xs), Real<"batch">);
  EXPECT_IS(tg::vmap<-1>(length)(tg::transpose(xs)), tg::norm<1>(xs), Real<"batch">);
  EXPECT_IS(tg::vmap(tg::vmap(length))(tg::stack(xs, xs)), tg::norm<2>(tg::stack(xs, xs)),
            Real<2, "batch">);
  EXPECT_IS(tg::vmap([&](Tensor x) { return length(Real<3>(x)); })(xs.tensor()), tg::norm<1>(xs),
            Real<dynamic>);

  const tg::Stacked<Line, "batch"> slopes =
      compiled(tg::vmap<tg::unmapped, 0>(tg::grad(height)))(a_line(), xs);
  EXPECT_IS(slopes[&Line::slope], 2 * xs, Real<"batch", 3>);
  EXPECT_IS(slopes[&Line::offset], tg::ones({5}), Real<"batch">);

  const auto lines = tg::vmap([](const Real<3>& x) { return Line{x, 3, tg::sum(x)}; })(xs);
  EXPECT_EQ(lines[&Line::scale], 3);
  EXPECT_IS(tg::vmap(height)(lines, xs), 3 * tg::dot(xs, xs) + tg::sum<1>(xs), Real<"batch">);
}

struct Tree {
  Tensor label;
  std::vector<Line> lines;
  std::vector<Tree> children;
};
TANGRAM_FIELDS(Tree, label, lines, children);

TEST(Shaped, StacksNestedStructures) {
  const auto xs = drawn<2, 4, 3>(1);
  const auto grow = [](const Real<3>& x) {
    return Tree{x, {{x, 1, x[0]}, {-x, 1, x[1]}}, {{2 * x, {}, {}}}};
  };
  const tg::Stacked<Tree, 2, 4> trees = tg::vmap(tg::vmap(grow))(xs);
  EXPECT_IS(trees[&Tree::label], xs, Tensor);
  EXPECT_IS(trees[&Tree::lines][1][&Line::slope], -xs, Real<2, 4, 3>);
  EXPECT_IS(trees[&Tree::children][0][&Tree::label], 2 * xs, Tensor);
  const auto second = [](const Tree& tree) { return std::array{tree.lines[1].offset}; };
  EXPECT_IS(tg::vmap(tg::vmap(second))(trees)[0], (tg::take<2, 1>(xs)), Real<2, 4>);
  EXPECT_REFUSED(
      tg::map_fields([](Tensor x) { return x[0]; }, trees),
      "value.lines[0].slope has the shaped type f64[2, 4, 3], so it cannot hold f64[4, 3]");
}

TEST(Shaped, LoopsAndBranches) {
  const Real<"time", 3> xs = drawn<5, 3>(2);
  const auto zero = tg::zeros<double, 3>();
  const auto step = [](const Real<3>& total, const Real<3>& x) {
    return std::pair(total + x, tg::sum(total + x));
  };
  const auto [last, totals] = tg::scan(step, zero, xs);
  EXPECT_IS(last, tg::sum<0>(xs), Real<3>);
  EXPECT_IS(totals, tg::cumsum(tg::sum<1>(xs)), Real<"time">);
  EXPECT_IS(tg::map_accum_right(step, zero, xs).second,
            tg::cumsum(tg::sum<1>(xs), {.reverse = true}), Real<"time">);
  const auto twice = [](const Real<3>& x, std::tuple<>) { return std::pair(2 * x, x); };
  EXPECT_IS(tg::scan(twice, last, std::tuple(), {.length = 2}).second, tg::stack(last, 2 * last),
            Real<dynamic, 3>);

  const auto add_product = [](const Real<3>& total, const std::pair<Real<3>, Real<>>& row) {
    return total + row.first * row.second;
  };
  EXPECT_IS(tg::fold(add_product, zero, std::pair(xs, totals)), tg::matmul(totals, xs), Real<3>);
  const auto increment = [](const Real<3>& x) { return x + 1; };
  EXPECT_IS(tg::while_loop([](const Real<3>& x) { return tg::sum(x) < 5; }, increment, zero),
            zero + 2, Real<3>);
  EXPECT_IS(
      tg::for_loop(0, 4, [](Tensor, const Real<3>& x) { return x + 1; }, zero), zero + 4, Real<3>);
  EXPECT_IS(tg::cond(
                tg::sum(zero) == 0, increment, [](const Real<3>& x) { return x; }, zero),
            zero + 1, Real<3>);
}

TEST(Shaped, NoFunctionOfStructuresCanMakeATypeLie) {
  EXPECT_REFUSED(tg::map_fields([](Tensor x) { return tg::sum(x); }, a_line()),
                 "value.slope has the shaped type f64[3], so it cannot hold f64[]");
  EXPECT_REFUSED(tg::build({4}, [](Tensor) { return tg::ones<double, 3>(); }),
                 "cannot hold f64[4, 3]");

  const std::string path = scratch_file("line.safetensors");
  tg::save_fields(path, a_line());
  EXPECT_TRUE(close(tg::load_arrays(path).at("slope"), a_line().slope));
  EXPECT_TRUE(close(tg::load_fields<Line>(path).slope, a_line().slope));
  tg::save_arrays(path, {{"slope", tg::ones({4})}, {"offset", tg::ones({})}});
  EXPECT_REFUSED(tg::load_fields<Line>(path), "cannot hold f64[4]");
}

TEST(Shaped, NamesBecomeSymbolicExtents) {
  using Batch = Real<"batch", "time", 6>;
  const auto halves = [](const Line& line, const Batch& x) {
    EXPECT_THAT(to_string(x), HasSubstr("f64[batch, time, 6]"));
    return tg::sum<1>(tg::matmul(tg::reshape<"batch", "time", 2, 3>(x), line.slope));
  };
  const auto traced =
      tg::trace_once(halves, std::tuple(tg::placeholder<Line>(), tg::placeholder<Batch>()));
  for (const int64_t rows : {1, 4}) {
    const Tensor x = uniform({rows, 2, 6}, 0, 1, 1);
    EXPECT_IS(traced(a_line(), Batch(x)),
              tg::sum(tg::reshape(x, {rows, 2, 2, 3}) * a_line().slope.tensor(), {1, 3}),
              Real<"batch", 2>);
  }
  EXPECT_REFUSED(tg::placeholder<Real<dynamic>>(), "needs a name for its dynamic extent");
}

TEST(Shaped, ADynamicExtentMayBeBounded) {
  const auto first = compiled([](const Real<4>& x, const Shaped<int>& count) {
    return 2 * Real<dynamic>(tg::dynamic_truncate(x.tensor(), 0, count));
  });
  EXPECT_IS(first(tg::iota<double, 4>(), tg::full<int>(3)), tg::tensor({0., 2., 4.}),
            Real<dynamic>);
}

TEST(Shaped, ReshapesABoundedExtent) {
  const auto squares = compiled([](const Real<"n", 6>& x, const Shaped<int>& count) {
    const Real<"n", dynamic> part(tg::dynamic_truncate(x.tensor(), 1, count));
    return std::pair(tg::reshape<"n", 2, 2>(part), tg::reshape<2, 2>(part[0]));
  });
  const Real<"n", 6> x(tg::reshape(tg::iota({12}, 0, tg::DType::f64), {2, 6}));
  const auto [all, first] = squares(x, tg::full<int>(4));
  EXPECT_IS(all, tg::tensor({0., 1., 2., 3., 6., 7., 8., 9.}, {2, 2, 2}), Real<"n", 2, 2>);
  EXPECT_IS(first, tg::tensor({{0., 1.}, {2., 3.}}), Real<2, 2>);
  EXPECT_REFUSED(squares(x, tg::full<int>(5)), "cannot hold the elements");
}

TEST(Shaped, TrainsADenseLayer) {
  using Layer = tg::ShapedDense<double, 3, 2>;
  const Layer layer = Layer::init(tg::random::key(1));
  const Real<"batch", 3> x = drawn<4, 3>(1);
  const Shaped<int, "batch"> labels = tg::iota<int, 4>() % 2;
  EXPECT_IS(layer(x), tg::matvec(layer.weight, x) + layer.bias, Real<"batch", 2>);

  const auto loss = [&](const Layer& own) { return tg::sum(tg::cross_entropy(own(x), labels)); };
  const tg::Optimizer optimizer = tg::sgd({.rate = 0.1});
  const Layer next = optimizer.update(optimizer.init(layer), tg::grad(loss)(layer)).parameters;
  const auto errors = tg::softmax(layer(x)) - tg::one_hot<double, 2>(labels);
  EXPECT_IS(next.weight, layer.weight - 0.1 * tg::einsum<"bo,bi->oi">(errors, x), Real<2, 3>);
}

TEST(Shaped, TrainsAnEnsembleUnderVmap) {
  using Layer = tg::ShapedDense<double, 3, 2>;
  using Training = tg::Training<Layer>;
  const auto weights = drawn<4, 2, 3>(1);
  const auto layers =
      tg::vmap([](const Real<2, 3>& w) { return Layer{w, tg::sum<1>(w)}; })(weights);
  const tg::Optimizer optimizer = tg::sgd({.rate = 0.25, .momentum = 0.5});
  const tg::Stacked<Training, 4> first =
      tg::vmap([&](const Layer& own) { return optimizer.init(own); })(layers);
  const auto step = [&](const Training& own) { return optimizer.update(own, own.parameters); };
  const auto next = tg::vmap(step)(first);
  EXPECT_IS(next[&Training::parameters][&Layer::weight], 0.75 * weights, Real<4, 2, 3>);
  EXPECT_IS(next[&Training::moments][0][&Layer::weight], weights, Real<4, 2, 3>);

  using Solution = tg::Solution<Real<3>>;
  const auto solved = [](const Real<3>& x) { return Solution{x, x, tg::tensor(0), tg::tensor(0)}; };
  EXPECT_IS(tg::vmap(solved)(weights[0])[&Solution::value], weights[0], Real<2, 3>);
}

TEST(Shaped, KeepsTheMomentsOfHalvesInF32) {
  using Layer = tg::ShapedDense<tg::Float16, 3, 2>;
  const Layer layer = {tg::ones<tg::Float16, 2, 3>(), tg::ones<tg::Float16, 2>()};
  // The square of this slope is too small for f16. Adam's first step is as long as its rate.
  const Layer slope = tg::scale_fields(layer, 0x1p-14);
  const tg::Optimizer optimizer = tg::adam({.rate = 0.25, .beta2 = 0.5, .epsilon = 1e-20});
  const auto step = [&](const tg::Training<Layer>& own) { return optimizer.update(own, slope); };
  const tg::Training<Layer> next = compiled(step)(optimizer.init(layer));
  EXPECT_IS(next.parameters.bias, tg::full({2}, 0.75, tg::DType::f16), Shaped<tg::Float16, 2>);
  EXPECT_IS(next.moments[1][&Layer::bias], tg::full({2}, 0x1p-29, tg::DType::f32),
            Shaped<float, 2>);
  EXPECT_IS(optimizer.init(layer.bias).moments[0], tg::zeros({2}, tg::DType::f32),
            Shaped<float, 2>);
}

}  // namespace
