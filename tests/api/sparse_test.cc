// Sparse derivatives against dense ones, which share none of their code for patterns.

#include <tangram/solvers.h>
#include <tangram/sparse.h>

#include <array>
#include <cmath>
#include <filesystem>
#include <functional>
#include <random>

#include "tests/support/support.h"

namespace {

using testing::ElementsAre;
using tg::Range;
using tg::SparseFormat;
using tg::SparseMatrix;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;
using Function = std::function<Tensor(X)>;

template <typename F>
auto on_reference(F f) {
  return tg::jit(std::move(f), {.target = tg::Target::reference});
}

Tensor head(X x) { return x[Range{0, -1}]; }
Tensor tail(X x) { return x[Range{.start = 1}]; }
Tensor column(X x, int i) { return x[{Range{}, i}]; }
int64_t nonzeros(X x) { return tg::sum(tg::convert(x != 0, tg::DType::i64)).item<int64_t>(); }

Tensor lower_triangle(X a) {
  const Tensor i = tg::arange(a.extent(0));
  return tg::select(i[{Range{}, tg::new_axis}] >= i, a, 0);
}

// Checks the Jacobian of `f`, and the Hessian of a sum of its sines. Returns how many triplets each
// has for each entry that is not zero.
template <typename F, typename... Rest>
std::array<double, 2> expect_right(const F& f, X x, const Rest&... rest) {
  const auto energy = [&](X y, const Rest&... own) { return tg::sum(tg::sin(f(y, own...))); };
  const SparseMatrix jacobian = compiled(tg::sparse_jacobian(f))(x, rest...);
  const SparseMatrix hessian = on_reference(tg::sparse_hessian(energy))(x, rest...);
  const Tensor slopes = tg::reshape(on_reference(tg::jacobian(f))(x, rest...), {-1, x.size()});
  const Tensor curvatures =
      lower_triangle(tg::reshape(on_reference(tg::hessian(energy))(x, rest...), {-1, x.size()}));
  EXPECT_TRUE(close_in_norm(tg::to_dense(jacobian), slopes));
  EXPECT_TRUE(close_in_norm(tg::to_dense(hessian), curvatures));
  return {static_cast<double>(jacobian.values.size()) / static_cast<double>(nonzeros(slopes)),
          static_cast<double>(hessian.values.size()) / static_cast<double>(nonzeros(curvatures))};
}

void expect_tight(const Function& f, const tg::Shape& shape) {
  EXPECT_THAT(expect_right(f, uniform(shape, 0.2, 1, 0)), ElementsAre(1, 1));
}

// One step of a pendulum for each row of angle, speed and torque.
Tensor swung(X z) {
  return tg::stack({z[0] + 0.1 * z[1], z[1] + 0.1 * (z[2] - tg::sin(z[0])), z[2]});
}

TEST(Sparse, HasJustTheEntriesOfPlainOps) {
  expect_tight([](X x) { return tail(x) * tg::exp(head(x)); }, {12});
  expect_tight([](X x) { return tg::roll(x, 1, 0) * x + tg::roll(x, -2, 1); }, {6, 5});
  expect_tight(
      [](X x) { return tg::concatenate({tail(x) * x[0], tg::reshape(tg::sum(x * x), {1})}); },
      {40});
  expect_tight([](X x) { return tg::matmul(tail(x), head(x)); }, {5, 2, 2});
  expect_tight([](X x) { return tg::einsum("ni,nj,nj->ni", x, x, tg::roll(x, 1, 0)); }, {6, 3});
  expect_tight([](X x) { return tg::vmap(swung)(x); }, {7, 3});
  expect_tight([](X x) { return tg::cumsum(x * x, 1); }, {4, 5});
  expect_tight([](X x) { return tg::imag(tg::exp(tg::complex(tail(x), head(x)))); }, {9});
  expect_tight([](X x) { return tg::abs(tg::fft(x)); }, {3, 4});
}

TEST(Sparse, LeavesOutTheZerosOfConstants) {
  const Tensor band = tg::eye(50) + 2 * tg::roll(tg::eye(50), 1, 0);
  expect_tight([&](X x) { return tg::matmul(band, x * x); }, {50});
  const Tensor from = tg::arange(30) * 7 % 20;
  const Tensor to = (from + 1 + tg::arange(30) % 5) % 20;
  expect_tight([&](X x) { return tg::sum(tg::square(x[from] - x[to]), -1); }, {20, 2});
  expect_tight([&](X x) { return tg::scatter(x, to, x[from] * 3, {.combine = tg::Combine::add}); },
               {20});
  expect_tight([&](X x) { return tg::scatter(x, to, x[from] * 3); }, {20});
}

TEST(Sparse, FollowsLoopsAndBranches) {
  for (const int steps : {3, 20}) {
    const auto reach = [&](X z) {
      return tg::for_loop(0, steps, [](X, X own) { return swung(own); }, z);
    };
    expect_tight(tg::vmap(reach), {5, 3});
  }
  expect_tight(
      [](X x) {
        const auto step = [&](X i, X y) { return tg::scatter(y, i, x[i] * x[i + 1]); };
        return tg::for_loop(0, 24, step, tg::zeros({24}));
      },
      {25});
  const auto settle = [](X z) {
    return tg::while_loop([](X own) { return own[0] < 1.4; }, swung, z);
  };
  expect_tight(tg::vmap(settle), {20, 3});
  expect_tight([](X x) { return tg::solve(x + 3 * tg::eye(3), x); }, {4, 3, 3});
}

TEST(Sparse, HasOnePatternForBothSidesOfAChoice) {
  const auto f = [](X x) {
    return tg::cond(x[0] > 0, [&] { return head(x) * 2; }, [&] { return tail(x) * 3; });
  };
  const auto jacobian = tg::jit(tg::sparse_jacobian(f, {.format = SparseFormat::compressed_rows}));
  for (const double sign : {1.0, -1.0}) {
    const SparseMatrix found = jacobian(sign * tg::ones({3}));
    EXPECT_THAT(found.rows.to_vector<int>(), ElementsAre(0, 2, 4));
    EXPECT_THAT(found.columns.to_vector<int>(), ElementsAre(0, 1, 1, 2));
    EXPECT_TRUE(close(found.values,
                      sign > 0 ? tensor({2.0, 0.0, 2.0, 0.0}) : tensor({0.0, 3.0, 0.0, 3.0})));
  }
}

// Nothing dense would fit, and neither rows nor columns alone can be coloured.
TEST(Sparse, ADenseRowAndADenseColumnOfALoopStayCheap) {
  constexpr int64_t kSize = 30'000;
  const auto bordered = [](X x) {
    const auto step = [&](X total, X own) { return std::pair(total + own * own, own * x[0]); };
    const auto [total, scaled] = tg::scan(step, tensor(0.0), tail(x));
    return tg::concatenate({scaled, tg::reshape(total, {1})});
  };
  const Tensor x = uniform({kSize}, 1, 2, 0);
  const SparseMatrix jacobian = compiled(tg::sparse_jacobian(bordered))(x);
  EXPECT_EQ(jacobian.values.size(), 3 * (kSize - 1));
  const Tensor v = uniform({kSize}, 1, 2, 1);
  const Tensor product =
      tg::scatter(tg::zeros({kSize}), jacobian.rows, jacobian.values * v[jacobian.columns],
                  {.combine = tg::Combine::add});
  EXPECT_TRUE(close(product, tg::jvp(bordered, x, v).second));
}

// Every entry on the way would make a call take n² operations.
TEST(Sparse, ADenseTensorOnTheWayStaysCheap) {
  constexpr int64_t kSize = 8000;
  const Tensor x = uniform({kSize}, 1, 2, 0);
  const auto expect_row = [&](const Function& f, X exact) {
    const auto jacobian = compiled(tg::sparse_jacobian(f));
    EXPECT_TRUE(close_in_norm(tg::to_dense(jacobian(x))[0], exact, 1e-10));
    const std::string file = scratch_file("row.mlir");
    tg::save(file, [&](X own) { return tg::sparse_jacobian(f)(own).values; }, x);
    EXPECT_LT(std::filesystem::file_size(file), 200 * kSize);
  };
  expect_row([](X y) { return tg::sum(tg::square(y - tg::mean(y))); }, 2 * (x - tg::mean(x)));
  const Function running = [](X y) { return tg::sum(tg::square(tg::cumsum(y, 0))); };
  expect_row(running, tg::grad(running)(x));
}

TEST(Sparse, ALongScanIsNotFollowedToItsEnd) {
  constexpr int64_t kSize = 10'000;
  constexpr int64_t kSteps = 30'000;
  constexpr double kRate = 1.0 / kSteps;
  // The midpoint rule for y′ = −y.
  const auto stepped = [](X y, X h) { return y - h * (y - 0.5 * h * y); };
  const Function alike = [&](X x) {
    return tg::for_loop(0, kSteps, [&](X, X y) { return stepped(y, tensor(kRate)); }, x);
  };
  const Function by_rows = [&](X x) {
    return tg::fold(stepped, x, tg::linspace(kRate, kRate * (1 + 1e-12), kSteps));
  };
  const Function forced = [&](X x) {
    return tg::fold([&](X y, X force) { return stepped(y, tensor(kRate)) + kRate * force; },
                    tail(x), x[0] * tg::linspace(1, 2, kSteps));
  };
  const Tensor x = tg::ones({kSize});
  const double factor = std::pow(1 - kRate + 0.5 * kRate * kRate, kSteps);
  for (const Function& f : {alike, by_rows})
    EXPECT_TRUE(close(compiled(tg::sparse_jacobian(f))(x).values, factor * x, 1e-9));
  const SparseMatrix found = compiled(tg::sparse_jacobian(forced))(x);
  EXPECT_EQ(found.values.size(), 2 * (kSize - 1));
  // Each row has the decay, and ∫ (1 + t)·exp(t − 1) dt = 1.
  EXPECT_NEAR(tg::sum(found.values).item() / (kSize - 1), factor + 1, 1e-4);
}

TEST(Sparse, AScanWhoseSetsPauseIsFollowedOn) {
  expect_tight(
      [](X x) {
        const auto step = [](X i, X y) { return tg::select(i == 30, y * tg::roll(y, 1, 0), y); };
        return tg::for_loop(0, 40, step, x);
      },
      {6});
}

TEST(Sparse, TakesIndicesThatAreArguments) {
  const Tensor from = tg::arange(30) * 7 % 20;
  const Tensor to = (from + 1 + tg::arange(30) / 6) % 20;
  const auto lengths = [](X x, X a, X b) { return tg::sqrt(tg::sum(tg::square(x[a] - x[b]), -1)); };
  const auto [jacobian, hessian] = expect_right(lengths, uniform({20, 2}, 0, 1, 0), from, to);
  EXPECT_EQ(jacobian, 1);
  EXPECT_LT(hessian, 2);
  const auto flows = [](X x, X a, X b) {
    return tg::scatter(x * x, a, tg::tanh(x[a] - x[b]), {.combine = tg::Combine::add});
  };
  expect_right(flows, uniform({20}, 0, 1, 0), from, to);
  EXPECT_REFUSED(tg::sparse_jacobian(lengths)(tg::ones({20, 2}), from + 5, to), "out of range");
  EXPECT_REFUSED(
      tg::sparse_jacobian(lengths, {SparseFormat::compressed_rows})(tg::ones({20, 2}), from, to),
      "ask for triplets");
}

TEST(Sparse, ReadsACapturedViewInEveryCall) {
  std::vector<double> weights = {0, 1};
  const Tensor view = tg::view(weights);
  const auto jacobian = tg::jit(tg::sparse_jacobian([&](X x) { return view * x; }));
  jacobian(tg::ones({2}));
  weights[0] = 5;
  EXPECT_TRUE(close(tg::to_dense(jacobian(tg::ones({2}))), tensor({{5.0, 0.0}, {0.0, 1.0}})));
}

TEST(Sparse, AFixedPatternHasEveryPlaceOfAnIndexThatMoves) {
  const auto sorted = [](X x) { return x[tg::argsort(x)]; };
  const Tensor x = uniform({20}, 0, 1, 0);
  EXPECT_EQ(tg::sparse_jacobian(sorted)(x).values.size(), 20);
  const auto fixed = tg::jit(tg::sparse_jacobian(sorted, {.fixed_pattern = true}));
  EXPECT_EQ(fixed(x).columns.to_vector<int>(), fixed(-x).columns.to_vector<int>());
  EXPECT_TRUE(close(tg::to_dense(fixed(x)), tg::jacobian(sorted)(x)));
}

Tensor random_program(X x, X indices, int seed) {
  std::mt19937 random(seed);
  const tg::OutOfRange out_of_range = seed % 2 == 0 ? tg::OutOfRange::drop : tg::OutOfRange::clamp;
  std::vector<Tensor> values = {x};
  for (int step = 0; step < 5; ++step) {
    const Tensor a = values.back();
    const Tensor b = values[random() % values.size()];
    const Tensor places = random() % 2 == 0 ? indices : tg::arange(18) * 5 % 17;
    const auto smooth = [&](X, X y) { return tg::sin(y) + column(b, 0)[{Range{}, tg::new_axis}]; };
    switch (random() % 12) {
      case 0: values.push_back(tg::tanh(a) * b); break;
      case 1: values.push_back(tg::roll(a, 1, static_cast<int>(random() % 2)) - b); break;
      case 2: values.push_back(tg::select(a > 0.3, a * a, b)); break;
      case 3: values.push_back(tg::gather(a, places, {out_of_range}) * b); break;
      case 4: values.push_back(tg::scatter(b, places, a, {tg::Combine::add, out_of_range})); break;
      case 5:
        values.push_back(tg::scatter(b, places, a * a, {tg::Combine::set, out_of_range}));
        break;
      case 6: values.push_back(b / (2 + tg::sum(a * a, -1, {.keep_dims = true}))); break;
      case 7: values.push_back(tg::matmul(a, b[Range{3, 5}])); break;
      case 8:
        values.push_back(tg::stack({column(a, 1), column(b, 0)[Range{.step = -1}]}, 1));
        break;
      case 9: values.push_back(tg::for_loop(0, 2 + 16 * (seed % 2), smooth, a)); break;
      case 10: values.push_back(tg::concatenate({tail(a), b[Range{4, 5}]}) / 2); break;
      default: values.push_back(tg::maximum(a, b / 2 + 0.1));
    }
  }
  return values.back() + x;
}

TEST(Sparse, RandomProgramsHaveTheirDenseDerivatives) {
  const Tensor indices = tg::arange(18) * 11 % 13 + tg::arange(18) / 2;
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    expect_right([&](X x, X own) { return random_program(x, own, seed); },
                 uniform({18, 2}, -1, 1, seed), indices);
  }
}

// Each of the rows is a stage, in scalars. A few ops reach into other stages, or choose.
Tensor random_stages(X x, int seed) {
  std::mt19937 random(seed);
  std::vector<Tensor> values;
  values.reserve(5);
  for (int i = 0; i < 5; ++i) values.push_back(column(x, i));
  const auto earlier = [&] { return values[values.size() - 1 - random() % 5]; };
  for (int step = 0; step < 40; ++step) {
    const Tensor a = earlier();
    const Tensor b = earlier();
    const Tensor c = earlier();
    switch (random() % (seed % 2 == 0 ? 4 : 8)) {
      case 0: values.push_back(tg::sin(a * b - c)); break;
      case 1: values.push_back(0.5 * (a + b) - c / 3); break;
      case 2: values.push_back((a - b) / (2 + c * c)); break;
      case 3: values.push_back(tg::tanh(-a + 2 * b) * c); break;
      case 4: values.push_back(tg::select(a > 0.1, b * c, a + c)); break;
      case 5: values.push_back(step % 4 == 0 ? tg::roll(a, 1, 0) - b : b - c); break;
      case 6: values.push_back(tg::sum(tg::stack({a * b, c}, 1), 1) / 2); break;
      default: values.push_back(a * tensor({1.0, 0.0, 2.0, 1.0}) + b);
    }
  }
  return tg::stack({values.back(), values[values.size() - 2], values[20]}, 1);
}

TEST(Sparse, TheOrderOfTheChainRuleChangesNoEntry) {
  for (int seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    expect_right([&](X x) { return random_stages(x, seed); }, uniform({4, 5}, -1, 1, seed));
  }
}

TEST(Sparse, AChoiceDiscardsTheNanOfASum) {
  const auto f = [](X x) {
    const Tensor sum = column(x, 0) + 2 * column(x, 1);
    return tg::select(sum > 0, tg::sqrt(sum) + sum, 3 * sum) + column(x, 0);
  };
  EXPECT_TRUE(close(tg::to_dense(compiled(tg::sparse_jacobian(f))(tensor({{2., 1.}, {-2., 0.}}))),
                    tensor({{2.25, 2.5, 0., 0.}, {0., 0., 4., 6.}})));
}

TEST(Sparse, NumbersStructuresOneTensorAfterTheOther) {
  const auto f = [](const std::pair<Tensor, Tensor>& p, X fixed, X y) {
    return std::pair(p.second * fixed, p.first * y);
  };
  const Tensor expected =
      tensor({{0.0, 0.0, 7.0, 0.0}, {5.0, 0.0, 0.0, 1.0}, {0.0, 5.0, 0.0, 2.0}});
  for (const SparseFormat format :
       {SparseFormat::triplets, SparseFormat::compressed_rows, SparseFormat::compressed_columns}) {
    const SparseMatrix found = tg::sparse_jacobian<0, 2>(f, {format})(
        std::pair(tensor({1.0, 2.0}), tensor(3.0)), tensor(7.0), tensor(5.0));
    EXPECT_EQ(found.values.size(), 5);
    EXPECT_TRUE(close(tg::to_dense(found), expected));
    const auto constant = [](X x) { return tg::zeros_like(tail(x)); };
    EXPECT_TRUE(close(tg::to_dense(tg::sparse_jacobian(constant, {format})(tg::ones({3}))),
                      tg::zeros({2, 3})));
  }
}

TEST(Sparse, NestsWithOtherTransforms) {
  const auto cubes = [](X x) { return tg::sum(x * x * x); };
  const auto curvatures = [&](X x) { return tg::sparse_hessian(cubes)(x).values; };
  const Tensor x = uniform({3, 4}, 1, 2, 0);
  EXPECT_TRUE(close(tg::vmap(curvatures)(x), 6 * x));
  EXPECT_TRUE(close(tg::grad([&](X y) { return tg::sum(tg::square(curvatures(y))); })(x), 72 * x));
}

TEST(Sparse, ABatchOfMatricesConvertsOneByOne) {
  for (const SparseFormat format : {SparseFormat::triplets, SparseFormat::compressed_rows}) {
    const auto each = tg::sparse_jacobian([](X x) { return x * x; }, {format});
    EXPECT_TRUE(close(tg::to_dense(tg::vmap(each)(tensor({{1., 2.}, {10., 20.}}))),
                      tg::reshape(tensor({2., 0., 0., 4., 20., 0., 0., 40.}), {2, 2, 2})));
  }
}

TEST(Sparse, UsesCustomRules) {
  const auto doubled =
      tg::custom_vjp([](X x) { return x; }, [](X, X, X ct) { return 2 * tg::roll(ct, 1, 0); });
  const auto clipped =
      tg::custom_vjp([](X x) { return x; }, [](X, X, X ct) { return tg::minimum(ct, 0.5); });
  EXPECT_TRUE(close(tg::to_dense(tg::sparse_jacobian(doubled)(tg::ones({3}))),
                    2 * tg::roll(tg::eye(3), 1, 1)));
  EXPECT_TRUE(close(tg::to_dense(tg::sparse_jacobian(clipped)(tg::ones({3}))), tg::eye(3) / 2));
}

// relu(x)² + relu(−x)² is x².
TEST(Sparse, TakesTheLimitAtAKink) {
  const auto f = [](X x) {
    return tg::sum(tg::square(tg::maximum(x, 0)) + tg::square(tg::minimum(x, 0)));
  };
  EXPECT_TRUE(close(tg::to_dense(tg::sparse_hessian(f)(tensor({0.0, 1.0}))), 2 * tg::eye(2), 1e-9));
}

TEST(Sparse, TakesALimitThroughIndicesThatItMoves) {
  const Tensor weights = tg::convert(tg::arange(20) + 1, tg::DType::f64);
  const auto f = [&](X x) {
    const Tensor order = tg::argsort(tg::abs(x));
    return tg::sum(tg::square(tg::abs(x)[order]) * weights[order]);
  };
  EXPECT_TRUE(close(tg::to_dense(tg::sparse_hessian(f)(tg::maximum(weights - 6, 0))),
                    2 * weights * tg::eye(20), 1e-9));
}

TEST(Sparse, KeepsAnInfiniteSlopeOutOfOtherEntries) {
  const auto roots_and_sum = [](X x) {
    const auto step = [](X total, X own) { return std::pair(total + own, tg::sqrt(own)); };
    return tg::scan(step, tensor(0.0), x);
  };
  const Tensor x = tg::convert(tg::arange(20), tg::DType::f64);
  EXPECT_TRUE(close(tg::to_dense(tg::sparse_jacobian(roots_and_sum)(x))[0], tg::ones({20})));

  const auto looked_up = [](X y, X i) { return tg::sqrt(tg::concatenate({tg::zeros({1}), y})[i]); };
  const Tensor slopes = tg::to_dense(tg::sparse_jacobian(looked_up)(x, tensor({0, 5})));
  EXPECT_TRUE(close(slopes, tg::scatter(tg::zeros({2, 20}), {1, 4}, 0.25)));
}

TEST(Sparse, FindsTheBlocksOfARootInEachStage) {
  const auto implicit_step = [](X z) {
    return tg::newton_root([&](X next) { return next - z + 0.1 * tg::sin(tg::roll(next, 1, 0)); },
                           z)
        .value;
  };
  expect_tight(tg::vmap(implicit_step), {20, 2});
  const auto anomaly = [](X m) {
    return tg::newton_root([&](X e) { return e - 0.5 * tg::sin(e) - m; }, m).value;
  };
  expect_tight(tg::vmap(anomaly), {20});
}

TEST(Sparse, RefusesWhatItCannotGive) {
  const auto same = [](X x) { return x * x; };
  EXPECT_REFUSED(tg::sparse_hessian(same)(tg::ones({2})), "floating-point scalar");
  EXPECT_REFUSED(tg::sparse_jacobian(same)(tg::ones({2}, tg::DType::c128)), "needs real tensors");
  EXPECT_REFUSED(tg::sparse_jacobian([](X x) { return x > 0; })(tg::ones({2})),
                 "cannot differentiate");
  EXPECT_REFUSED(tg::sparse_jacobian([](X x) { return x / tg::sum(x); })(tg::ones({100'000})),
                 "not sparse enough");
}

}  // namespace
