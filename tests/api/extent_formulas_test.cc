// Ops that change the extent of an axis that is not static, against the same on static ones.

#include <cmath>
#include <functional>
#include <optional>

#include "tests/support/support.h"

namespace {

using tg::Range;
using tg::Tensor;
using tg::tensor;
using Tensors = std::vector<Tensor>;
using X = const Tensor&;
using Function = std::function<Tensor(X)>;

constexpr int64_t kBound = 9;
constexpr auto kNone = std::nullopt;

// A function of [n, 2].
struct Case {
  std::string name;
  Function function;
  std::vector<int64_t> sizes;
};

Tensor as_image(X x) { return tg::expand_dims(tg::transpose(x), 0); }
Tensor kernel(int64_t taps) { return uniform({3, 2, taps}, -1, 1, 7); }

std::vector<Case> cases() {
  const std::vector<int64_t> any = {0, 1, 4, 9};
  const std::vector<int64_t> even = {0, 2, 8};
  return {
      {"differences", [](X x) { return x[Range{1}] - 2 * x[Range{0, -1}]; }, {1, 2, 9}},
      {"stencil",
       [](X x) { return x + tg::pad(x[Range{2}] * x[Range{0, -2}], {{1, 1}, {}}, 0.5); },
       {2, 3, 9}},
      {"edges", [](X x) { return x * tg::concatenate({x[Range{0, 1}], x[Range{0, -1}]}); }, {1, 5}},
      {"fixed_range", [](X x) { return x[Range{1, 4}] * tg::ones({3, 2}); }, {4, 9}},
      {"last_rows", [](X x) { return x[Range{-3}] * x[Range{-4, -1}]; }, {4, 5, 9}},
      {"strides",
       [](X x) { return tg::concatenate({x[Range{0, kNone, 2}], x[Range{1, -1, 3}]}); },
       {1, 2, 5, 6, 9}},
      {"descending",
       [](X x) {
         return tg::concatenate(
             {x[Range{kNone, kNone, -2}], x[Range{-2, 0, -1}], x[Range{3, 0, -2}]});
       },
       {4, 5, 9}},
      {"range_and_index",
       [](X x) { return x[{Range{1, kNone, 2}, tensor({1, 1, 0})}]; },
       {1, 4, 9}},
      {"write_range", [](X x) { return tg::scatter(x, Range{1}, x[Range{0, -1}] * 3); }, {1, 4, 9}},
      {"write_descending",
       [](X x) {
         return tg::scatter(x, Range{kNone, kNone, -2}, x[Range{0, kNone, 2}],
                            {.combine = tg::Combine::mul});
       },
       {1, 4, 9}},
      {"write_last", [](X x) { return tg::scatter(x, Range{-2}, x[Range{0, 2}]); }, {2, 9}},
      {"slice", [](X x) { return tg::slice(x, {.start = 1, .stop = -1, .step = 2}); }, {2, 3, 8}},
      {"join", [](X x) { return tg::concatenate({x, tg::ones({3, 2}), x * x}); }, any},
      {"join_as_tile", [](X x) { return tg::concatenate({x, -x}) * tg::tile(x, {2, 1}); }, any},
      {"pad", [](X x) { return tg::pad(x, {{2, 1}, {1, 0}}, tg::sum(x)); }, any},
      {"spread", [](X x) { return tg::pad(x, {{-1, 2, 2}, {}}, 3); }, {1, 2, 9}},
      {"halves",
       [](X x) {
         const Tensors halves = tg::split(x, 2);
         return x * tg::concatenate({halves[1], halves[0] * halves[1]});
       },
       even},
      {"split_sizes",
       [](X x) {
         const Tensors parts = tg::split_sizes(x, {1, -1, 2});
         return x + tg::concatenate({parts[2], parts[0], parts[1]});
       },
       {3, 4, 9}},
      {"split_whole", [](X x) { return tg::split_sizes(x, {1, 3})[1]; }, {4}},
      {"roll", [](X x) { return x * tg::roll(x, 3, 0) + tg::roll(x, -11, 0); }, any},
      {"pairs",
       [](X x) { return tg::reshape(tg::cumsum(tg::reshape(x, {-1, 4}), 1), {-1, 2}) * x; }, even},
      {"reshape_to_sizes", [](X x) { return tg::reshape(x, {2, 3, 2}); }, {6}},
      {"flatten_a_part",
       [](X x) { return tg::flatten(x[Range{1}]) * tg::flatten(x)[Range{2}]; },
       {1, 4, 9}},
      {"outer",
       [](X x) { return tg::flatten(tg::matmul(x[Range{1}], tg::transpose(x)))[Range{1}]; },
       {2, 5}},
      {"dynamic_slice",
       [](X x) { return tg::dynamic_slice(x, {tensor(7), 0}, {3, 2}, {tg::OutOfRange::clamp}); },
       {3, 6, 9}},
      {"dynamic_update",
       [](X x) { return tg::dynamic_update_slice(x, x[Range{2}] * 2, {tensor(1), 0}); },
       {2, 6, 9}},
      {"dropped_update",
       [](X x) {
         return tg::dynamic_update_slice(x, tg::ones({2, 2}), {tensor(3), 0},
                                         {tg::OutOfRange::drop});
       },
       {4, 5}},
      {"top_k", [](X x) { return tg::top_k(x, 2, {.axis = 0}).first; }, {2, 9}},
      {"diagonals",
       [](X x) {
         const Tensor square = tg::matmul(x, tg::transpose(x));
         return square * tg::embed_diag(tg::extract_diag(square, {.offset = 1}), {.offset = -1}) +
                tg::trace(x);
       },
       {1, 2, 9}},
      {"conv",
       [](X x) { return tg::conv(as_image(x), kernel(3), {.stride = 2, .dilation = 2}); },
       {5, 6, 9}},
      {"conv_same",
       [](X x) {
         return tg::conv(as_image(x), kernel(4), {.same = true})[{0, Range{1}}] * tg::transpose(x);
       },
       {1, 9}},
      {"conv_same_strided",
       [](X x) { return tg::conv(as_image(x), kernel(5), {.stride = 3, .same = true}); },
       {1, 2, 3, 4, 8, 9}},
      {"conv_transposed",
       [](X x) { return tg::conv(as_image(x), kernel(3), {.padding = 2, .input_dilation = 2}); },
       {1, 4}},
      {"conv_channels",
       [](X x) {
         return tg::conv(tg::expand_dims(x, 0), tg::expand_dims(x * x, 0), {.padding = 1});
       },
       {1, 4}},
      {"pools",
       [](X x) {
         return tg::max_pool(tg::avg_pool(as_image(x), {3}, {.stride = 2, .same = true}), {2},
                             {.same = true});
       },
       {1, 4, 5, 9}},
      {"max_pool_same",
       [](X x) { return tg::max_pool(as_image(x), {3}, {.same = true}); },
       {3, 4, 5}},
      {"in_a_loop",
       [](X x) {
         const auto step = [&](X u, X rate) {
           return tg::pad(u[Range{1}] * rate, {{0, 1}, {}}) + x;
         };
         return tg::fold(step, x, tensor({0.5, 2.0}));
       },
       {1, 9}},
      {"through_calls",
       [](X x) {
         const auto inner = tg::jit([](X y) { return y[Range{1}]; });
         const auto wider =
             tg::grad([](X y) { return tg::sum(tg::square(tg::pad(y, {{1, 0}, {}}, 2))); });
         return x * tg::pad(wider(inner(x)), {{0, 1}, {}});
       },
       {1, 9}},
      {"under_vmap",
       [](X x) {
         return tg::vmap([](X y) { return tg::concatenate({y[Range{-1}], y}); })(tg::transpose(x));
       },
       {1, 9}},
  };
}

// The result, a gradient and a second derivative.
Tensors with_derivatives(const Function& f, X x) {
  const auto total = [&](X y) { return tg::sum(tg::sin(tg::cumsum(tg::flatten(f(y))))); };
  const auto [slope, curvature] = tg::jvp(tg::grad(total), x, x * x);
  return {f(x), slope, curvature};
}

Tensor spoiled(X x) { return tg::pad(x, {{0, kBound - x.extent(0)}, {}}, NAN); }

class Formulas : public testing::TestWithParam<Case> {
 protected:
  static void expect_static_results(const std::function<Tensors(X)>& run) {
    for (const int64_t size : GetParam().sizes) {
      const Tensor x = uniform({size, 2}, -1, 1, 1);
      const Tensors expected = with_derivatives(GetParam().function, x);
      const Tensors actual = run(x);
      for (size_t i = 0; i < expected.size(); ++i)
        EXPECT_TRUE(close(actual[i] + 10, expected[i] + 10, 1e-10)) << size << ", result " << i;
    }
  }
  static Tensors all_of(X x) { return with_derivatives(GetParam().function, x); }
};

TEST_P(Formulas, HoldForABoundedExtent) {
  const auto run = tg::jit([](X x, X n) { return all_of(tg::dynamic_truncate(x, 0, n)); });
  expect_static_results([&](X x) { return run(spoiled(x), tensor(x.extent(0))); });
}

TEST_P(Formulas, HoldForASymbolicExtentInASavedGraph) {
  const std::string file = scratch_file("formulas.mlir");
  tg::save(file, all_of, tg::placeholder({"n", 2}));
  const auto loaded = tg::load<Tensors>(file);
  expect_static_results([&](X x) { return loaded(x); });
}

TEST_P(Formulas, HoldForASymbolicExtentThatIsGivenABoundedOne) {
  const auto generic = tg::trace_once(all_of, tg::placeholder({"n", 2}));
  const auto run = tg::jit([&](X x, X n) { return generic(tg::dynamic_truncate(x, 0, n)); });
  expect_static_results([&](X x) { return run(spoiled(x), tensor(x.extent(0))); });
}

INSTANTIATE_TEST_SUITE_P(All, Formulas, testing::ValuesIn(cases()),
                         [](const auto& own) { return own.param.name; });

TEST(Sizes, JoinSeveralCounts) {
  const auto joined = tg::jit([](X x, X m, X n) {
    const auto both = [&](X y) {
      return tg::concatenate({tg::dynamic_truncate(y, 0, m), -tg::dynamic_truncate(y, 0, n)});
    };
    return std::pair(tg::jit(both)(x)[Range{1}], tg::grad([&](X y) { return both(y)[-1]; })(x));
  });
  const auto [rest, slope] = joined(tensor({1.0, 2.0, 3.0}), tensor(2), tensor(1));
  EXPECT_TRUE(close(rest, tensor({2.0, -1.0})));
  EXPECT_TRUE(close(slope, tensor({-1.0, 0.0, 0.0})));
}

TEST(Sizes, DifferBetweenBatchElements) {
  const auto variation = [](X x, X n) {
    const Tensor part = tg::dynamic_truncate(x, 0, n);
    return tg::sum(tg::abs(part[Range{1}] - part[Range{0, -1}])) + 100 * part[Range{-1}][0];
  };
  const Tensor x = tensor({{1.0, 3.0, 2.0}, {5.0, 1.0, 9.0}});
  EXPECT_TRUE(
      close(on_both_targets(tg::vmap(variation), x, tensor({3, 2})), tensor({203.0, 104.0})));
}

void expect_refusal(const Function& f, int64_t size, const std::string& symbolic,
                    const std::string& bounded) {
  const Tensor x = tg::ones({size, 2});
  EXPECT_REFUSED(tg::trace_once(f, tg::placeholder({"n", 2}))(x), symbolic);
  const auto truncated = tg::jit([&](X y, X n) { return f(tg::dynamic_truncate(y, 0, n)); });
  EXPECT_REFUSED(truncated(spoiled(x), tensor(size)), bounded);
}

TEST(Sizes, FailForASizeThatDoesNotSuitThem) {
  expect_refusal([](X x) { return x[Range{2}]; }, 1, "n - 2 would be negative, where n is 1",
                 "an axis is too short");
  expect_refusal([](X x) { return tg::shape_of(x[Range{2}], 0); }, 1, "too short", "too short");
  expect_refusal([](X x) { return x[Range{1, 3}]; }, 2, "3 elements are needed", "too short");
  expect_refusal([](X x) { return x[Range{-3}]; }, 2, "too short", "too short");
  expect_refusal([](X x) { return tg::scatter(x, Range{1, 3}, 1); }, 2, "too short", "too short");
  expect_refusal([](X x) { return tg::top_k(x, 3, {.axis = 0}).first; }, 2, "cannot fit",
                 "too short");
  expect_refusal([](X x) { return tg::split(x, 2)[0]; }, 3, "no whole number", "no whole number");
  expect_refusal([](X x) { return tg::reshape(x, {4}); }, 3, "cannot hold", "cannot hold");
  expect_refusal([](X x) { return tg::pad(x, {{2, 2, 1}, {}}); }, 0, "empty", "empty");
  expect_refusal([](X x) { return tg::dynamic_slice(x, {0, 0}, {3, 2}, {tg::OutOfRange::clamp}); },
                 2, "cannot fit", "longer than its axis");
  expect_refusal([](X x) { return x[Range{-3, 2}]; }, 4, "from both ends", "from both ends");
  expect_refusal([](X x) { return x + x[Range{1}]; }, 4, "n - 1", "cannot broadcast");
}

TEST(Sizes, HaveToHoldAWindow) {
  const auto expect_too_short = [](const Function& f, int64_t size) {
    EXPECT_REFUSED(f(tg::ones({size, 2})), "cannot fit a window");
    const std::string words = std::to_string(size + 1) + " elements are needed";
    expect_refusal([&](X x) { return tg::mean(f(x)); }, size, words, "too short");
    const Tensor enough = uniform({size + 1, 2}, 1, 2, 1);
    EXPECT_TRUE(close(tg::trace_once(f, tg::placeholder({"n", 2}))(enough), f(enough)));
  };
  expect_too_short([](X x) { return tg::max_pool(as_image(x), {3}); }, 2);
  expect_too_short([](X x) { return tg::avg_pool(as_image(x), {4}, {.padding = 1}); }, 1);
  expect_too_short([](X x) { return tg::reduce_window(as_image(x), tg::Combine::add, {3}); }, 2);
  expect_too_short([](X x) { return tg::conv(as_image(x), kernel(3), {.dilation = 2}); }, 4);
  expect_too_short([](X x) { return tg::conv(as_image(x), kernel(4), {.input_dilation = 2}); }, 2);
}

}  // namespace
