// Bounded and symbolic extents, against the same functions on static ones. ops_test.cc does that
// for every op.

#include <cmath>
#include <cstdlib>
#include <functional>
#include <limits>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;
using tg::tensor;
using Tensors = std::vector<Tensor>;
using X = const Tensor&;
using OfMatrix = std::function<Tensors(X)>;

constexpr int64_t kBound = 5;

Tensor block(X a, const tg::Operand& rows, const tg::Operand& columns) {
  return tg::dynamic_truncate(tg::dynamic_truncate(a, 0, rows), 1, columns);
}

Tensor total(const Tensors& parts) {
  Tensor sum = tensor(0.0);
  for (X part : parts) sum += tg::sum(tg::sin(tg::real(part) + 2 * tg::imag(part)));
  return sum;
}

// The results, the gradient of a scalar made of them, and a second derivative.
OfMatrix with_derivatives(const OfMatrix& f) {
  return [f](X a) {
    Tensors all = f(a);
    const auto [slope, curvature] = tg::jvp(tg::grad([&](X x) { return total(f(x)); }), a, a * a);
    all.insert(all.end(), {slope, curvature});
    return all;
  };
}

void expect_same(const Tensors& actual, const Tensors& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i)
    EXPECT_TRUE(close(actual[i] + 1, expected[i] + 1, 1e-9)) << "result " << i;
}

struct MatrixCase {
  std::string name;
  OfMatrix function;
  bool is_square = false;
  DType dtype = DType::c128;

  std::vector<tg::Shape> shapes() const {
    if (is_square) return {{0, 0}, {1, 1}, {3, 3}, {5, 5}};
    return {{4, 2}, {2, 5}, {3, 3}, {5, 1}, {0, 2}};
  }
  // Far from singular, with its values far apart.
  Tensor input(const tg::Shape& shape) const {
    return uniform(shape, -0.3, 0.3, 1, dtype) +
           tg::eye(shape[0], {.columns = shape[1]}) * (1 + tg::arange(shape[1]));
  }
};

std::ostream& operator<<(std::ostream& stream, const MatrixCase& c) { return stream << c.name; }

std::vector<MatrixCase> matrix_cases() {
  const OfMatrix svd = [](X a) -> Tensors {
    const auto [u, s, vh] = tg::svd(a);
    return {s, tg::matmul(u * tg::cos(s), vh), tg::matmul(u * s, adjoint(u))};
  };
  const OfMatrix eig = [](X a) -> Tensors {
    const auto [w, v] = tg::eig(a);
    return {tg::sum(v * v * tg::sin(w), 1)};
  };
  return {
      {"svd", svd},
      {"real_svd", svd, false, DType::f64},
      {"qr", [](X a) { return Tensors{tg::qr(a).q, tg::qr(a).r}; }},
      {"lu", [](X a) { return Tensors{tg::lu(tg::reverse(a, 0)).factors}; }},
      {"pinv", [](X a) { return Tensors{tg::pinv(a)}; }},
      {"reductions",
       [](X a) {
         return Tensors{tg::prod(a, 0), tg::logsumexp(a, 1), tg::max(a, 1),     tg::cumprod(a, 0),
                        tg::sum(1 / a), tg::norm(a, 1),      tg::min(a + 9, 0), tg::softmax(a)};
       },
       false, DType::f64},
      {"reshapes",
       [](X a) {
         const Tensor pairs = tg::flatten(tg::stack({a, a * a}, 1), 0, 1);
         return Tensors{tg::flatten(a), tg::flatten(tg::stack({a, -a}), 0, 1), pairs,
                        tg::split_axis(pairs, 0, {2, -1})};
       }},
      {"eigh",
       [](X a) {
         const auto [w, v] = tg::eigh(a);
         return Tensors{w, tg::matmul(v * tg::log(w), adjoint(v))};
       },
       true},
      {"eig", eig, true},
      {"real_eig", eig, true, DType::f64},
      {"solves",
       [](X a) {
         return Tensors{tg::cholesky(a), tg::triangular_solve(a, a), tg::solve(a, a * a),
                        tg::inverse(a), tg::validate_nonsingular(tg::tril(a))};
       },
       true},
      {"functions",
       [](X a) {
         return Tensors{tg::det(a / 2), tg::slogdet(a).log_abs, tg::expm(a / 4),
                        tg::hermitian_sqrt(a), tg::trace(a)};
       },
       true, DType::f64},
  };
}

class AnySize : public testing::TestWithParam<MatrixCase> {};

// NaN lies outside the block, so nothing from there may reach a result.
TEST_P(AnySize, OneExecutableServesEveryBoundedSize) {
  const MatrixCase& c = GetParam();
  const OfMatrix f = with_derivatives(c.function);
  for (tg::Target target : {compiled_target(), tg::Target::reference}) {
    int traces = 0;
    const auto bounded = tg::jit(
        [&](X a, X rows, X columns) {
          ++traces;
          return f(block(a, rows, c.is_square ? rows : columns));
        },
        {.target = target});
    for (const tg::Shape& shape : c.shapes()) {
      SCOPED_TRACE(testing::PrintToString(shape));
      const Tensor a = c.input(shape);
      const Tensor whole = tg::pad(a, {{0, kBound - shape[0]}, {0, kBound - shape[1]}},
                                   std::numeric_limits<double>::quiet_NaN());
      expect_same(bounded(whole, tensor(shape[0]), tensor(shape[1])), f(a));
    }
    EXPECT_EQ(traces, 1);
  }
}

TEST_P(AnySize, OneSavedDerivativeServesEverySymbolicSize) {
  const MatrixCase& c = GetParam();
  const OfMatrix f = with_derivatives(c.function);
  const std::string path = scratch_file("symbolic.mlir");
  tg::save(path, f, tg::placeholder({"m", c.is_square ? "m" : "n"}, c.dtype));
  const auto loaded = tg::load<Tensors>(path);
  for (const tg::Shape& shape : c.shapes()) {
    SCOPED_TRACE(testing::PrintToString(shape));
    expect_same(loaded(c.input(shape)), f(c.input(shape)));
  }
}

INSTANTIATE_TEST_SUITE_P(Matrices, AnySize, testing::ValuesIn(matrix_cases()),
                         [](const auto& info) { return info.param.name; });

// ---- Bounded extents

TEST(DynamicTruncate, ClampsItsCount) {
  const auto first = [](X x, X n) { return tg::dynamic_truncate(x, -1, n); };
  const Tensor x = tensor({{1.0, 2.0, 3.0}, {4.0, 5.0, 6.0}});
  EXPECT_TRUE(close(on_both_targets(first, x, tensor(2)), tensor({{1.0, 2.0}, {4.0, 5.0}})));
  EXPECT_TRUE(close(on_both_targets(first, x, tensor(99)), x));
  EXPECT_TRUE(close(on_both_targets(first, x, tensor(-1)), tg::zeros({2, 0})));
  EXPECT_TRUE(close(first(x, tensor(1)), tensor({{1.0}, {4.0}})));
}

// Those of a descending `x` that are over 1.
Tensor large(X x) { return tg::dynamic_truncate(x, 0, tg::sum(x > 1)); }

TEST(DynamicTruncate, AndPadToMatchAreEachOthersTransposes) {
  const Tensor x = tensor({4.0, 2.0, 0.5});
  EXPECT_TRUE(close(tg::vjp(large, x).second(tensor({7.0, 8.0})), tensor({7.0, 8.0, 0.0})));
  const auto pulled = [](X y, X weights) {
    return tg::vjp([&](X part) { return tg::pad_to_match(part, y, 0); }, large(y)).second(weights);
  };
  EXPECT_TRUE(close(on_both_targets(pulled, x, tensor({7.0, 8.0, 9.0})), tensor({7.0, 8.0})));
  EXPECT_REFUSED(tg::vjp(large, x).second(tensor({7.0})), "has to have the shape of its primal");
}

TEST(DynamicTruncate, TakesAStaticCotangentInATrace) {
  const auto pull_back = tg::vjp(large, tensor({4.0, 2.0, 0.5})).second;
  EXPECT_TRUE(close(on_both_targets(tg::vmap(pull_back), tg::eye(2)), tg::eye(2, {.columns = 3})));
}

TEST(DynamicTruncate, AgainByTheSameCountChangesNothing) {
  const auto twice = [](X x, X n) {
    const Tensor part = tg::dynamic_truncate(x, 0, n);
    return part + tg::dynamic_truncate(part, 0, n);
  };
  EXPECT_TRUE(close(on_both_targets(twice, tg::ones({3}), tensor(2)), tg::full({2}, 2)));
}

TEST(DerivedExtents, HaveTheirSizesOutsideTheLoopThatMakesThem) {
  const auto rows = [](X x) {
    const Tensor part = large(x);
    const auto step = [&](X factor, X) {
      return std::pair(2 * factor, tg::dynamic_truncate(tg::tile(part * factor, {2}), 0, 5));
    };
    return tg::scan(step, tensor(1.0), tg::zeros({2})).second;
  };
  EXPECT_TRUE(
      close(on_both_targets(rows, tensor({3.0, 0.0, 0.0})), tensor({{3.0, 3.0}, {6.0, 6.0}})));
  EXPECT_EQ(on_both_targets(rows, tensor({4.0, 3.0, 2.0})).shape(), tg::Shape({2, 5}));
}

TEST(ShapeOf, GivesAnyExtent) {
  const Tensor x = tensor({4.0, 2.0, 0.5});
  const auto sizes = [](X y) {
    return tg::stack({tg::shape_of(y, 0), tg::shape_of(large(y), -1)});
  };
  EXPECT_TRUE(close(on_both_targets(sizes, x), tg::convert(tensor({3, 2}), DType::i64)));
  EXPECT_TRUE(close(on_both_targets(tg::grad([](X y) { return tg::mean(large(y)); }), x),
                    tensor({0.5, 0.5, 0.0})));
}

// Each trip drops what has fallen to 1 or less: [9, 5, 3, 1] → [4.5, 2.5, 1.5] → [2.25, 1.25].
Tensor decay(X x) { return large(x) / 2; }

TEST(BoundedCarries, ChangeTheirSizeFromTripToTrip) {
  const std::vector<std::function<Tensor(X)>> three_trips = {
      [](X x) { return tg::for_loop(0, 3, [](X, X y) { return decay(y); }, x); },
      [](X x) {
        return tg::for_loop(0, 3, [](X, X y) { return decay(y); }, x, {.checkpoint = true});
      },
      [](X x) { return tg::while_loop([](X y) { return y[0] > 2; }, decay, x, {.max_trips = 5}); },
      [](X x) { return decay(tg::checkpoint(decay)(decay(x))); },
      [](X x) {
        return tg::cond(x[0] > 0, [&] { return decay(decay(decay(x))); }, [&] { return x; });
      },
  };
  const Tensor x = tensor({9.0, 5.0, 3.0, 1.0});
  for (const auto& f : three_trips) {
    EXPECT_TRUE(close(on_both_targets(f, x), tensor({9.0, 5.0}) / 8));
    EXPECT_TRUE(close(on_both_targets(tg::grad([&](X y) { return tg::sum(tg::square(f(y))); }), x),
                      tensor({9.0, 5.0, 0.0, 0.0}) / 32));
  }
}

TEST(BoundedCarries, MayGrowUpToALimit) {
  const auto doubled = [](X x) { return tg::flatten(tg::stack({x, 2 * x})); };
  const auto grow = [&](X x, X trips) {
    return tg::for_loop(
        0, trips, [&](X, X y) { return tg::dynamic_truncate(doubled(y), 0, 5); }, large(x));
  };
  const Tensor x = tensor({2.0, 0.0});
  EXPECT_TRUE(close(on_both_targets(grow, x, tensor(1)), tensor({2.0, 4.0})));
  EXPECT_TRUE(close(on_both_targets(grow, x, tensor(3)), tensor({2.0, 4.0, 4.0, 8.0, 4.0})));
  const auto endless = [&](X start) {
    return tg::for_loop(0, 3, [&](X, X y) { return doubled(y); }, large(start));
  };
  EXPECT_REFUSED(tg::jit(endless)(x), "grows without a bound");
}

TEST(BoundedLength, AScanGoesThroughTheTrueRows) {
  const auto quotients = [](X x) {
    return tg::scan([](X carry, X row) { return std::pair(carry / row, carry); }, tensor(1.0),
                    large(x), {.reverse = true});
  };
  const Tensor x = tensor({4.0, 2.0, 0.0});
  EXPECT_TRUE(
      close(on_both_targets([&](X y) { return quotients(y).second; }, x), tensor({0.5, 1.0})));
  EXPECT_TRUE(close(on_both_targets(tg::grad([&](X y) { return quotients(y).first; }), x),
                    tensor({-1.0 / 32, -1.0 / 16, 0.0})));
}

TEST(Vmap, EachMemberTruncatesByItsOwnRank) {
  const auto low_rank = [](X a) {
    const auto [u, s, vh] = tg::svd(a);
    const Tensor rank = tg::sum(s > 1);
    return tg::sum(tg::svd(tg::dynamic_truncate(u * s, 1, rank)).s);
  };
  const Tensor batch = tg::embed_diag(tensor({{3.0, 2.0, 0.5}, {4.0, 0.5, 0.25}}));
  EXPECT_TRUE(close(on_both_targets(tg::vmap(low_rank), batch), tensor({5.0, 4.0})));
  EXPECT_TRUE(close(on_both_targets(tg::vmap(tg::grad(low_rank)), batch),
                    tg::embed_diag(tensor({{1.0, 1.0, 0.0}, {1.0, 0.0, 0.0}}))));
}

TEST(Executable, WritesPaddedResultsAndTheirSizes) {
  const std::vector<double> x = {4, 2, 0.5};
  std::vector<double> kept(3, -1);
  int64_t size = 0;
  tg::jit(large).compile(tg::zeros({3})).run({x}, {kept, size});
  EXPECT_THAT(kept, testing::ElementsAre(4, 2, 0));
  EXPECT_EQ(size, 2);
}

TEST(Save, KeepsBoundedExtents) {
  const std::string path = scratch_file("bounded.mlir");
  tg::save(path, large, tg::placeholder({"n"}));
  EXPECT_THAT(contents_of(path), testing::HasSubstr("min(#1, n)"));
  const auto loaded = tg::load(path);
  EXPECT_GIVES(loaded(tensor({4.0, 2.0, 0.5})), tensor({4.0, 2.0}));
  EXPECT_GIVES(loaded(tg::zeros({0})), tg::zeros({0}));
  EXPECT_TRUE(
      close(on_both_targets([&](X x) { return loaded(loaded(x) / 3); }, tensor({6.0, 2.0, 0.0})),
            tensor({2.0})));
}

TEST(BoundedErrors, NameTheCause) {
  const Tensor x = tensor({4.0, 2.0, 0.5});
  const auto refusal = [&](const auto& f) { return error_of([&] { return tg::jit(f)(x); }); };
  using testing::HasSubstr;
  EXPECT_THAT(refusal([](X y) { return tg::dynamic_truncate(y, 0, y[0]); }),
              HasSubstr("needs an integer scalar as its count, not f64[]"));
  EXPECT_THAT(refusal([](X y) { return large(y) + y; }), HasSubstr("pad_to_match"));
  EXPECT_THAT(refusal([](X y) { return tg::zeros(large(y).shape()); }), HasSubstr("shape_of"));
  EXPECT_THAT(refusal([](X y) { return large(y)[2]; }),
              HasSubstr("there is no index 2 on axis 0, of size 2"));
  EXPECT_THAT(refusal([](X y) { return tg::pad_to_match(large(y), large(y / 3), 0); }),
              HasSubstr("cannot shorten an axis of size 2"));
  EXPECT_THAT(refusal([](X y) { return tg::vmap(large)(tg::stack({y, y})); }),
              HasSubstr("results of different shapes"));
  EXPECT_THAT(refusal([](X y) { return tg::argmax(large(-y)); }), HasSubstr("an empty axis"));
  EXPECT_THAT(refusal(tg::custom_jvp(large, [](X y, X, X dy) { return large(y + dy); })),
              HasSubstr("truncate and pad outside the function"));
  const auto of_doubles = tg::trace_once([](X y) { return -y; }, tg::placeholder({"n"}));
  EXPECT_THAT(refusal([&](X y) { return of_doubles(large(tg::convert(y, DType::f32))); }),
              HasSubstr("but is f32[min("));
  EXPECT_THAT(refusal(tg::jacobian(large)), HasSubstr("a Jacobian cannot be taken of or in"));
  EXPECT_THAT(refusal([](X y) {
                return tg::scan([](X carry, X) { return std::pair(carry / 2, large(carry)); }, y,
                                y);
              }),
              HasSubstr("a scan cannot stack"));
}

// ---- Symbolic extents

TEST(TraceOnce, RunsAtAnySize) {
  int traces = 0;
  const auto loss = [&](X w, X x) {
    ++traces;
    return tg::mean(tg::square(tg::matmul(x, w)));
  };
  const auto slope = tg::trace_once(
      tg::grad(loss), std::tuple(tg::placeholder({3}), tg::placeholder({"batch", 3})));
  const Tensor w = tensor({1.0, -2.0, 0.5});
  for (int64_t batch : {1, 4, 70}) {
    const Tensor x = uniform({batch, 3}, -1, 1, 1);
    EXPECT_GIVES(slope(w, x), 2 * tg::matmul(tg::matmul(x, w), x) / batch);
  }
  EXPECT_EQ(traces, 1);
  EXPECT_REFUSED(slope(w, tg::ones({2, 4})), "has to be f64[batch, 3], but its shape is [2, 4]");
}

TEST(Command, DifferentiatesOneSavedGraphAndRunsItAtThreeSizes) {
  const auto tangram = [](const std::string& arguments) {
    // NOLINTNEXTLINE(bugprone-command-processor)
    return std::system(("tools/tangram " + arguments + " > " + scratch_file("printed")).c_str());
  };
  const std::string slope = scratch_file("slope.mlir");
  tg::save(
      scratch_file("loss.mlir"), [](X x) { return tg::mean(x * x); },
      tg::placeholder({"batch", 2}));
  ASSERT_EQ(tangram("diff " + scratch_file("loss.mlir") + " --mode grad -o " + slope), 0);
  for (const auto& [x, expected] :
       {std::pair("[[1,2]]", "[[1, 2]]"),
        {"[[2,4],[6,8]]", "[[1, 2], [3, 4]]"},
        {"[[4,0],[0,8],[0,0],[2,0]]", "[[1, 0], [0, 2], [0, 0], [0.5, 0]]"}}) {
    ASSERT_EQ(tangram("run " + slope + " '" + x + "'"), 0);
    EXPECT_THAT(contents_of(scratch_file("printed")), testing::HasSubstr(expected));
  }
}

TEST(TraceOnce, TakesJacobiansAndMaps) {
  const auto curvature = tg::trace_once(
      tg::hessian([](X x) { return tg::sum(tg::vmap([](X y) { return y * y * y; })(x)); }),
      tg::placeholder({"n"}));
  EXPECT_GIVES(curvature(tensor({1.0, 2.0})), tensor({{6.0, 0.0}, {0.0, 12.0}}));
}

TEST(SymbolicErrors, NameTheCause) {
  const Tensor x = tg::placeholder({"n"});
  EXPECT_REFUSED(tg::placeholder({"2n"}), "`2n` cannot name an extent");
  EXPECT_REFUSED(x + 1, "the placeholder f64[n] has no values");
  EXPECT_REFUSED(tg::jit([](X y) { return y; }).compile(x), "f64[n]");
  EXPECT_REFUSED(tg::trace_once([](X y) { return tg::unstack(y); }, x),
                 "needs a static extent on axis 0");
}

}  // namespace
