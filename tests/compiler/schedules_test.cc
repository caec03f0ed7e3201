// Programs large enough for blocking, tiling, threads, recomputation and shared memory, on every
// vector width, against the reference evaluator.

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <random>

#include "compiler/driver/dump.h"
#include "compiler/reference/evaluator.h"
#include "frontends/files/graph_file.h"
#include "tests/support/random_support.h"
#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Shape;
using tg::Tensor;
using Tensors = std::vector<Tensor>;
using X = const Tensors&;

double distance(const tg::Array& actual, const tg::Array& expected) {
  double worst = 0;
  double largest = 1e-300;
  for (int64_t i = 0; i < expected.size(); ++i) {
    if (std::isnan(expected.real(i)) != std::isnan(actual.real(i))) return INFINITY;
    worst = std::fmax(worst, std::abs(actual.real(i) - expected.real(i)));
    largest = std::fmax(largest, std::abs(expected.real(i)));
  }
  return worst / largest;
}

// Returns the plan for AVX-512 and two threads.
std::string expect_agreement(const std::function<Tensors(X)>& f, const std::vector<Shape>& shapes,
                             DType dtype = DType::f64) {
  Tensors x;
  std::vector<tg::Array> arguments;
  for (const Shape& shape : shapes) {
    x.push_back(uniform(shape, -1, 1, x.size(), dtype));
    const void* const data = dtype == DType::f64
                                 ? static_cast<const void*>(x.back().data<double>().data())
                                 : x.back().data<float>().data();
    arguments.push_back(tg::Array::copy_of(dtype, shape, data));
  }
  tg::save(scratch_file("graph.mlirbc"), f, x);
  const tg::ir::Graph graph = tg::files::load_graph(scratch_file("graph.mlirbc"), "").value();
  const std::vector<tg::Array> expected = tg::reference::evaluate(graph.entry(), arguments).value();
  for (const auto& [threads, bytes] : {std::pair(1, 16), {3, 32}, {2, 64}}) {
    if (is_testing_gpu() && threads > 1) break;
    const auto actual =
        tg::run_compiled(graph.entry(), {.threads = threads, .vector_bytes = bytes}, arguments);
    for (size_t i = 0; i < expected.size(); ++i)
      EXPECT_LT(distance(actual[i], expected[i]), dtype == DType::f64 ? 1e-12 : 2e-5)
          << "result " << i << ", " << bytes << " bytes";
  }
  const tg::TargetInfo target =
      tg::TargetInfo::of({.threads = 2, .processor = "x86-64-v4"}).value();
  return tg::driver::dump(graph.entry(), tg::driver::Stage::kFused, target).value();
}

std::function<Tensors(X)> gradient_of(const std::function<Tensor(X)>& f) {
  return tg::grad([f](X x) { return tg::sum(tg::sin(f(x))); });
}

int count_of(const std::string& text, const std::string& word) {
  int count = 0;
  for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

// ---- Matmuls

TEST(Matmuls, OfRandomAxesAndViews) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < tg::program_count(40); ++round) {
    // The labels b, m, n and k are those of the batch, the rows, the columns and the terms.
    std::map<char, int64_t> sizes;
    const auto labels = [&](std::string all, int64_t most) {
      all.resize(1 + random() % all.size());
      for (char label : all) most /= sizes[label] = 1 + static_cast<int64_t>(random() % most);
      return all;
    };
    const int64_t longest = random() % 4;
    const std::string b = labels("bc", 3);
    const std::string m = labels("mop", longest == 0 ? 300 : 30);
    const std::string n = labels("nqr", longest == 1 ? 300 : 70);
    const std::string k = labels("klj", longest == 2 ? 1200 : 40);
    std::vector<std::string> terms = {absl::StrCat(b, m, k), absl::StrCat(b, n, k),
                                      absl::StrCat(b, m, n)};
    std::vector<Shape> shapes;
    for (std::string& term : terms) {
      std::ranges::shuffle(term, random);
      shapes.emplace_back();
      for (char label : term) shapes.back().push_back(sizes[label]);
    }
    shapes.pop_back();
    const int64_t step = std::array{1, 1, 2, -1}[random() % 4];
    shapes[1].back() *= std::abs(step);
    const std::string equation = terms[0] + "," + terms[1] + "->" + terms[2];
    SCOPED_TRACE(equation + " of " + testing::PrintToString(shapes));
    expect_agreement(
        [&](X x) {
          return Tensors{tg::einsum(equation, x[0], x[1][{tg::ellipsis, tg::Range{.step = step}}]) *
                         2};
        },
        shapes, round % 2 == 0 ? DType::f32 : DType::f64);
  }
}

TEST(Matmuls, FuseWithTheRowsAroundThem) {
  const auto network = [](X x) { return tg::matmul(tg::tanh(tg::matmul(x[0], x[1])), x[2]); };
  // Even the weights' gradients, which sum over those rows.
  const std::string plan = expect_agreement(gradient_of(network), {{1001, 12}, {12, 21}, {21, 9}});
  EXPECT_EQ(count_of(plan, "over [1001] in tiles"), 1) << plan;
}

TEST(Matmuls, LeaveTheSumsAfterThemAccurate) {
  const auto loss = [](const Tensor& x, const Tensor& w) {
    return tg::sum(tg::square(tg::matmul(x, w)));
  };
  for (const int64_t columns : {2048, 30000}) {
    const Tensor total = tg::jit(loss, {.threads = 1})(tg::ones({200, 8}, DType::f32) * 0.1,
                                                       tg::ones({8, columns}, DType::f32) * 0.1);
    EXPECT_NEAR(total.item() / (200 * columns * 0.08 * 0.08), 1, 2e-5) << columns;
  }
}

TEST(Matmuls, SplitALargeOperandByItsColumns) {
  EXPECT_THAT(expect_agreement([](X x) { return Tensors{tg::matmul(x[0], x[1])}; },
                               {{5, 300}, {300, 1801}}, DType::f32),
              testing::HasSubstr("over [1801] in tiles"));
}

TEST(Matmuls, ReadAConvolutionsWindowsInPlace) {
  const auto layer = [](X x) { return tg::conv(x[0], x[1], {.padding = 1}); };
  EXPECT_EQ(
      count_of(expect_agreement(gradient_of(layer), {{9, 5, 14, 14}, {7, 5, 3, 3}}, DType::f32),
               "3, 3, 14, 14] (a matmul's operand"),
      0);
  const auto strided = [](X x) {
    return tg::conv(x[0], x[1], {.stride = 2, .channels_last = true});
  };
  expect_agreement(gradient_of(strided), {{3, 17, 19, 6}, {3, 3, 6, 20}});
}

TEST(Matmuls, FillTheirPanelsAcrossShortRuns) {
  for (const int64_t side : {5, 7, 14, 19}) {
    expect_agreement(
        [](X x) {
          return Tensors{tg::einsum("mk,kij->mij", x[0], x[1][{tg::ellipsis, tg::Range{0, -1}}])};
        },
        {{131, 300}, {300, side + 2, side + 1}});
  }
}

TEST(Matmuls, OfAWeightsGradientLeaveTheLoop) {
  const auto recurrent = [](X x) {
    const auto step = [&](const Tensor& h, const Tensor& row) {
      return tg::tanh(tg::matmul(h, x[0]) / 8 - tg::matmul(row, tg::transpose(x[0])) / 8);
    };
    return tg::fold(step, tg::ones({6, 64}), x[1]);
  };
  EXPECT_THAT(expect_agreement(gradient_of(recurrent), {{64, 64}, {7, 6, 64}}),
              testing::HasSubstr("over [64, 64, 42], matmul"));
}

// ---- Factorizations

TEST(Triangular, SmallAndLarge) {
  for (const Shape& shape : {Shape{300, 6, 6}, {5, 13, 13}, {7, 20, 20}, {1, 130, 130}}) {
    const auto solves = [&](X x) {
      const Tensor a = x[0] + shape[1] * tg::eye(shape[1]);
      // The last member of a batch fails.
      const Tensor root =
          tg::cholesky(tg::select(tg::iota(shape) == std::max<int64_t>(shape[0] - 1, 1), -a, a));
      return Tensors{root, tg::triangular_solve(a, x[0]), tg::lu(a).factors,
                     tg::triangular_solve(a / shape[1], x[0][{0, 0}],
                                          {.lower = false, .unit_diagonal = true})};
    };
    EXPECT_EQ(count_of(expect_agreement(solves, {shape}), ": cholesky of "), shape[1] > 8);
  }
}

TEST(Triangular, ALargeOperandsDerivativeGoesInStrips) {
  const Tensor a = uniform({2, 259, 259}, -1, 1, 1) + 259 * tg::eye(259);
  const Tensor weights = uniform({2, 259, 259}, -1, 1, 2);
  const Tensor step = uniform({2, 259, 259}, -1, 1, 3);
  const auto f = [&](const Tensor& x) { return tg::sum(tg::cholesky(x) * weights); };
  const double expected = (f(a + 1e-3 * step) - f(a - 1e-3 * step)).item() / 2e-3;
  EXPECT_NEAR(tg::sum(tg::grad(f)(a) * step).item() / expected, 1, 1e-7);
}

// ---- Memory

TEST(Scatters, ThatAreLongRunOnEveryThread) {
  const Tensor from = uniform({9000}, -5, 55, 1, DType::i32);
  const auto springs = [&](X x) {
    return tg::gather(x[0], from, {tg::OutOfRange::clamp}) -
           2 * tg::gather(x[0], tg::reverse(from), {tg::OutOfRange::drop});
  };
  EXPECT_THAT(expect_agreement(gradient_of(springs), {{50, 3}}),
              testing::HasSubstr("partial results"));
}

TEST(Scatters, KeepFewCopiesOfTheirTarget) {
  const auto lookup = [](const Tensor& table, const Tensor& ids) {
    return tg::sum(tg::sin(table[ids]));
  };
  const Tensor table = tg::zeros({10000, 16});
  EXPECT_LT(tg::jit(tg::grad(lookup), {.threads = 64})
                .compile(table, tg::iota({20000}))
                .workspace_bytes(),
            6 * sizeof(double) * table.size());
}

TEST(Scatters, OfOneElementInEachRowStayInTheRowsKernel) {
  const Tensor labels = uniform({300}, 0, 200, 1, DType::i64);
  const auto loss = [&](X x) { return tg::logsumexp(x[0], 1) - x[0][{tg::iota({300}), labels}]; };
  const std::string plan = expect_agreement(gradient_of(loss), {{300, 200}});
  EXPECT_EQ(count_of(plan, "kernel"), 1) << plan;
}

TEST(Residuals, ThatAreCheapAreComputedAgain) {
  const auto centred = [](X x) {
    const Tensor pairs = tg::square(tg::expand_dims(x[0], 1) - x[0]) * 3 + 1;
    return Tensors{pairs / tg::sum(pairs)};
  };
  EXPECT_THAT(expect_agreement(centred, {{600}}),
              testing::Not(testing::ContainsRegex("buffer[0-9]+: f64.600, 600")));
}

TEST(Residuals, AreComputedAgainBesideAnUpdateOfTheirInput) {
  const auto updated = [](X x) {
    const Tensor a = tg::erf(x[0]);
    const Tensor y = (a * a * 3 + a) * a * a + 1;
    const Tensor b = tg::scatter(a, tg::tensor({5}), 2);
    const Tensor z = tg::erf(y * tg::mean(b) + tg::mean(y));
    return Tensors{z / tg::sum(z)};
  };
  expect_agreement(updated, {{1 << 18}});
}

TEST(Residuals, ThatAreDearAreWrittenOver) {
  const auto shares = [](X x) {
    const Tensor y = tg::erf(x[0]) + 2;
    const Tensor z = tg::erf(y / tg::sum(y)) + y;
    return Tensors{z / tg::sum(z), tg::reverse(y) * tg::max(z)};
  };
  expect_agreement(shares, {{70001}});
  EXPECT_LT(tg::jit([](const Tensor& x) { return tg::softmax(tg::erf(x)); })
                .compile(tg::zeros({100000}))
                .workspace_bytes(),
            100000);
}

TEST(Stencils, AlternateBetweenTwoPlaces) {
  for (int steps : {4, 5}) {
    const auto wave = [&](X x) {
      const auto step = [](const Tensor&, X u) {
        return Tensors{tg::roll(u[0], 1, 0) + tg::roll(u[0], -1, 1) - u[1], u[0]};
      };
      return tg::for_loop(0, steps, step, x);
    };
    const std::string plan = expect_agreement(wave, {{20, 37}, {20, 37}});
    // A copy of a carry would be a flat loop. Those before the scan start it.
    EXPECT_EQ(count_of(plan.substr(plan.find("scan")), "over [740]"), 0) << plan;
  }
}

TEST(Stencils, AlternateInAWhileLoop) {
  for (int trips : {0, 1, 4, 5}) {
    const auto grow = [&](X x) {
      // Each step multiplies the sum by 3. The test reads the carry, and has a workspace.
      const Tensor start = tg::abs(x[0]) + 1;
      const Tensor limit = tg::sum(start) * std::pow(3, trips - 0.5);
      const auto test = [&](X u) {
        return tg::max(tg::cumsum(tg::reshape(u[0], {-1}), 0)) < limit;
      };
      const auto step = [](X u) {
        return Tensors{tg::roll(u[0], 1, 0) + 2 * tg::roll(u[0], -1, 1), u[1] + u[0]};
      };
      return tg::while_loop(test, step, Tensors{start, x[1]});
    };
    const std::string plan = expect_agreement(grow, {{20, 37}, {20, 37}});
    EXPECT_THAT(plan.substr(plan.find("while")),
                testing::Not(testing::ContainsRegex("740.*: copy")));
  }
}

TEST(Coordinates, ShareAKernelWhicheverAxisTheyAreOn) {
  const auto turned = [](X x) {
    const Tensor rows = tg::erf(tg::transpose(x[0]) * tg::norm(x[0], 1));
    return Tensors{tg::transpose(rows) / tg::sum(rows * rows, 0)[{tg::Range{}, tg::new_axis}],
                   rows};
  };
  const std::string plan = expect_agreement(turned, {{20001, 3}});
  EXPECT_EQ(count_of(plan, "kernel"), 1) << plan;
}

TEST(Shifts, HaveNoTangentIfTheyCancel) {
  using F = std::function<Tensor(const Tensor&)>;
  const auto top = [](const Tensor& x, int axis) { return tg::max(x, axis, {.keep_dims = true}); };
  const auto total = [](const Tensor& x, int axis) {
    return tg::sum(x, axis, {.keep_dims = true});
  };
  const auto shifted = [&](const Tensor& x) { return tg::exp(x - top(x, 1)); };
  const std::vector<std::pair<F, bool>> cases = {
      {[&](const Tensor& x) { return shifted(x) / total(shifted(x), 1); }, true},
      {[&](const Tensor& x) { return tg::log(total(shifted(x), 1)) + top(x, 1); }, true},
      {[&](const Tensor& x) { return x - top(x, 1) - tg::log(total(shifted(x), 1)); }, true},
      {shifted, false},
      {[&](const Tensor& x) { return shifted(x) / total(shifted(x), 0); }, false},
      {[&](const Tensor& x) { return shifted(x) * total(shifted(x), 1); }, false},
      {[&](const Tensor& x) { return tg::log(total(shifted(x) + 1, 1)) + top(x, 1); }, false},
      {[&](const Tensor& x) { return tg::log(total(shifted(x), 1)) - top(x, 1); }, false},
      {[&](const Tensor& x) { return tg::log(tg::sum(shifted(x), 1)) + top(x, 1); }, false},
  };
  const Tensor x = uniform({9, 9}, -1, 1, 1);
  const Tensor step = uniform({9, 9}, -1, 1, 2);
  for (const auto& [function, cancels] : cases) {
    const F& f = function;
    const auto loss = [&](const Tensor& at) { return tg::sum(tg::sin(f(at))); };
    EXPECT_NEAR(tg::sum(tg::grad(loss)(x) * step).item(),
                (loss(x + 1e-6 * step) - loss(x - 1e-6 * step)).item() / 2e-6, 1e-7);
    // The tangent of a maximum looks for where it is attained.
    const std::string plan =
        expect_agreement(gradient_of([&](X at) { return f(at[0]); }), {{9, 9}});
    EXPECT_EQ(count_of(plan, " eq ") == 0, cancels) << plan;
  }
}

TEST(Sums, OfLongRowsAreAccurateAndStayFused) {
  const auto weights = [](const Tensor& a, const Tensor& b) {
    return tg::sum(tg::sqrt(tg::expand_dims(a, 1) * b), 1);
  };
  for (const int64_t length : {5001, 2'000'003}) {
    const Tensor sums = compiled(weights)(tg::ones({9, 3}, DType::f32) * 0.1,
                                          tg::ones({length, 3}, DType::f32) * 0.1);
    EXPECT_NEAR(sums.at({8, 2}) / (0.1 * length), 1, 2e-5) << length;
  }
  const auto pairs = [](X x) { return tg::tanh(tg::expand_dims(x[0], 1) - x[1]); };
  EXPECT_EQ(count_of(expect_agreement(gradient_of(pairs), {{16, 3}, {5001, 3}}), "4096"), 0);
}

TEST(Results, LendTheirMemoryUntilTheyAreWritten) {
  const auto f = [](X x) {
    const Tensor squared = tg::matmul(x[0], x[0]);
    const Tensor total = tg::sum(tg::matmul(squared, squared));
    return Tensors{x[0] * total};
  };
  EXPECT_EQ(count_of(expect_agreement(f, {{200, 200}}), "writes result0"), 2);
}

TEST(Transposes, AreReadInStrips) {
  expect_agreement([](X x) { return Tensors{x[0] + tg::transpose(x[0]), tg::sum(x[0] * x[0], 0)}; },
                   {{301, 301}});
}

}  // namespace
