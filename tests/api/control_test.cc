// Loops, branches and checkpoints, from C++.

#include <cmath>
#include <functional>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;

struct State {
  Tensor position, count;
};
TANGRAM_FIELDS(State, position, count);

std::pair<Tensor, Tensor> running_sum(const Tensor& total, const Tensor& x) {
  return {total + x, total};
}

Tensor recurrence(const Tensor& w, const Tensor& xs, tg::ScanOptions options) {
  const auto step = [&](const Tensor& h, const Tensor& x) {
    const Tensor next = tg::tanh(tg::matmul(w, h) + x);
    return std::pair(next, next * x);
  };
  const auto [last, outputs] = tg::scan(step, xs[0], xs, options);
  return tg::sum(last) + tg::sum(tg::sin(outputs));
}

Tensor newton_root(const Tensor& a, tg::WhileOptions options = {}) {
  return tg::while_loop([&](const Tensor& x) { return tg::abs(x * x - a) > 1e-13 * a; },
                        [&](const Tensor& x) { return (x + a / x) / 2; }, a, options);
}

template <typename F, typename... Args>
int64_t workspace_of(const F& f, const Args&... args) {
  return tg::jit(f, {.threads = 1}).compile(args...).workspace_bytes();
}

TEST(Scan, StepsEitherWay) {
  const Tensor xs = tg::tensor({1.0, 2.0, 4.0});
  const Tensor zero = tg::tensor(0.0);
  EXPECT_GIVES(tg::scan(running_sum, zero, xs).first, tg::tensor(7.0));
  EXPECT_GIVES(tg::map_accum_left(running_sum, zero, xs).second, tg::tensor({0.0, 1.0, 3.0}));
  EXPECT_GIVES(tg::map_accum_right(running_sum, zero, xs).second, tg::tensor({6.0, 4.0, 0.0}));
  EXPECT_GIVES(tg::fold([](auto total, auto x) { return 10 * total + x; }, zero, xs),
               tg::tensor(124.0));
  EXPECT_TRUE(close(tg::scan(running_sum, zero, xs).second, tg::tensor({0.0, 1.0, 3.0})))
      << "without jit";
}

TEST(Scan, TakesNoStepOrOne) {
  const Tensor start = tg::tensor({1.0, 2.0});
  EXPECT_GIVES(tg::scan(running_sum, start, tg::zeros({0, 2})).first, start);
  EXPECT_GIVES(tg::scan(running_sum, start, tg::zeros({0, 2})).second, tg::zeros({0, 2}));
  EXPECT_GIVES(tg::scan(running_sum, start, tg::ones({1, 2})).second, tg::tensor({{1.0, 2.0}}));
  EXPECT_GIVES(tg::for_loop(5, 2, [](auto, auto x) { return x + 1; }, start), start);
}

TEST(Scan, CarriesStructures) {
  const auto step = [](const State& state, const std::vector<Tensor>& x) {
    return std::pair(State{state.position * x[0] + x[1], state.count + 1}, state);
  };
  const auto [last, all] = tg::jit([&](const std::vector<Tensor>& xs) {
    return tg::scan(step, State{tg::tensor(1.0), tg::tensor(0)}, xs);
  })(std::vector{tg::tensor({2.0, 3.0}), tg::tensor({1.0, -1.0})});
  EXPECT_EQ(last.position.item(), 8);
  EXPECT_TRUE(close(all.position, tg::tensor({1.0, 3.0})));
  EXPECT_TRUE(close(all.count, tg::tensor({0, 1})));
}

TEST(Scan, SwapsCarries) {
  using Pair = std::pair<Tensor, Tensor>;
  const auto fibonacci = [](const Tensor&, const Pair& pair) {
    return Pair(pair.second, pair.first + pair.second);
  };
  for (const tg::Shape& shape : {tg::Shape{}, {3}, {50'000}}) {
    const Pair start(tg::zeros(shape), tg::ones(shape));
    EXPECT_GIVES(tg::for_loop(0, 10, fibonacci, start).first, tg::full(shape, 55));
  }
}

TEST(Scan, ReadsNeighboursOfTheCarryBeforeItChanges) {
  const Tensor start = uniform({60'000}, 0, 1, 1);
  EXPECT_GIVES(tg::for_loop(
                   0, 3, [](auto, auto x) { return 2 * tg::roll(x, 1); }, start),
               8 * tg::roll(start, 3));
}

TEST(Scan, HasTheGradientOfTheUnrolledLoop) {
  const Tensor w = uniform({3, 3}, -1, 1, 1);
  const Tensor xs = uniform({11, 3}, -1, 1, 2);
  for (bool reverse : {false, true}) {
    const auto unrolled = [&](const Tensor& weights, const Tensor& rows) {
      Tensor h = rows[0];
      Tensor total = tg::tensor(0.0);
      for (int i = 0; i < 11; ++i) {
        const Tensor x = rows[reverse ? 10 - i : i];
        h = tg::tanh(tg::matmul(weights, h) + x);
        total = total + tg::sum(tg::sin(h * x));
      }
      return total + tg::sum(h);
    };
    const auto [by_w, by_xs] = tg::grad<0, 1>(unrolled)(w, xs);
    for (bool checkpoint : {false, true}) {
      const auto slopes = tg::grad<0, 1>([&](auto a, auto b) {
        return recurrence(a, b, {.reverse = reverse, .checkpoint = checkpoint});
      });
      EXPECT_GIVES(std::get<0>(slopes(w, xs)), by_w);
      EXPECT_GIVES(std::get<1>(slopes(w, xs)), by_xs);
    }
  }
}

TEST(Scan, SumsCotangentsOfHalvesInF32) {
  const auto f = [](const Tensor& x) {
    return tg::for_loop(
        0, 1000, [&](auto i, auto total) { return total + tg::convert(x[i % 1], DType::f32); },
        tg::tensor(0.0F));
  };
  EXPECT_GIVES(tg::convert(tg::grad(f)(tg::ones({1}, DType::bf16)), DType::f64),
               tg::tensor({1000.0}));
}

TEST(Scan, HasAGraphWhoseSizeIsNotItsLength) {
  const auto lines = [](int64_t steps) {
    const auto f = [&](const Tensor& x) {
      return tg::for_loop(0, steps, [](auto, auto y) { return tg::sin(y); }, x);
    };
    tg::save(scratch_file("loop.mlir"), tg::grad(f), tg::tensor(1.0));
    return std::ranges::count(contents_of(scratch_file("loop.mlir")), '\n');
  };
  EXPECT_EQ(lines(10), lines(1'000'000'000));
}

TEST(Scan, KeepsOnlyTheResidualsThatChange) {
  // One f64[100] a step: not `w`, its exponential, or the rows of `xs` again.
  const auto f = [](const Tensor& w, const Tensor& xs) {
    return tg::sum(tg::fold([&](auto h, auto x) { return (h * tg::exp(w)) * x; }, w, xs));
  };
  const int64_t stack = int64_t{1000} * 100 * 8;
  EXPECT_LT(workspace_of(tg::grad(f), tg::ones({100}), tg::ones({1000, 100})), stack + stack / 10);
}

TEST(Scan, KeepsNoInvariantFromABranch) {
  const auto f = [](const Tensor& w, const Tensor& start) {
    const auto step = [&](const Tensor&, const Tensor& h) {
      return tg::cond(
          h[0] > 0, [&] { return tg::tanh(tg::matmul(tg::exp(tg::transpose(w)), h)); },
          [&] { return -h; });
    };
    return tg::sum(tg::for_loop(0, 200, step, start));
  };
  const int64_t matrix = int64_t{64} * 64 * 8;
  EXPECT_LT(workspace_of(tg::grad(f), tg::ones({64, 64}), tg::ones({64})), 20 * matrix);

  EXPECT_LT(workspace_of(tg::grad([](const Tensor& w) {
                           const auto member = [](const Tensor& own) {
                             return tg::while_loop([](auto h) { return h[0] < 9; },
                                                   [&](auto h) { return tg::matmul(own, h); },
                                                   own[0], {.max_trips = 200});
                           };
                           return tg::sum(tg::vmap(member)(w));
                         }),
                         tg::ones({2, 64, 64})),
            60 * matrix);
}

TEST(Scan, AddsCotangentsOfConstantIndicesAndReshapesInPlace) {
  const auto f = [](const Tensor& x) {
    const auto step = [&](const Tensor& i, const Tensor& total) {
      return tg::cond(
          i % 2 == 0, [&] { return total + x[7]; },
          [&] { return total + tg::reshape(x, {2, -1})[{1, i}]; });
    };
    return tg::for_loop(0, 6, step, tg::zeros({}));
  };
  const Tensor x = tg::ones({10'000});
  EXPECT_LT(workspace_of(tg::grad(f), x), 4096);
  EXPECT_GIVES(tg::grad(f)(x), tg::scatter(tg::zeros({10'000}), tg::tensor({7, 5001, 5003, 5005}),
                                           tg::tensor({3.0, 1.0, 1.0, 1.0})));
}

TEST(Scan, InvariantThatIsDiscardedGivesNoNaN) {
  const Tensor w = tg::tensor(-1.0);
  const auto selects = [](const Tensor& x) {
    return tg::for_loop(
        0, 3, [&](auto, auto c) { return c + tg::select(c > 0, tg::sqrt(x), 0); }, x);
  };
  const auto branches = [](const Tensor& x) {
    return tg::for_loop(
        0, 3,
        [&](auto, auto c) {
          return tg::cond(c > 0, [&] { return c + tg::sqrt(x); }, [&] { return c; });
        },
        x);
  };
  const auto never_runs = [](const Tensor& x) {
    return tg::for_loop(0, tg::tensor(0), [&](auto, auto c) { return c + tg::sqrt(x); }, x,
                        {.max_trips = 4});
  };
  EXPECT_EQ(on_both_targets(tg::grad(selects), w).item(), 1);
  EXPECT_EQ(on_both_targets(tg::grad(never_runs), w).item(), 1);
  EXPECT_GIVES(
      tg::grad([&](auto x) { return tg::sum(tg::vmap(branches)(x)); })(tg::tensor({-1.0, -2.0})),
      tg::ones({2}));
}

TEST(Cond, DiscardsWhatFeedsOnlyTheUntakenBranch) {
  const auto f = [](const Tensor& x) {
    Tensor root = tg::sqrt(x);
    return tg::cond(x > 0, [&] { return root; }, [&] { return x; });
  };
  EXPECT_EQ(on_both_targets(tg::grad(f), tg::tensor(-1.0)).item(), 1);
  EXPECT_EQ(on_both_targets(tg::grad(f), tg::tensor(4.0)).item(), 0.25);
}

TEST(Checkpoint, ThatIsDiscardedGivesNoNaN) {
  const auto f = [](const Tensor& x) {
    return tg::select(x > 0, tg::checkpoint([](auto y) { return tg::sqrt(y); })(x), 0);
  };
  EXPECT_EQ(on_both_targets(tg::grad(f), tg::tensor(-1.0)).item(), 0);
}

TEST(Scan, KeepsNothingInForwardMode) {
  const auto inner = [](const Tensor&, const Tensor& x) {
    return tg::for_loop(0, 100, [](auto, auto y) { return tg::sin(y); }, x);
  };
  const auto f = [&](const Tensor& x) { return tg::for_loop(0, 1000, inner, x); };
  EXPECT_LT(workspace_of([&](const Tensor& x) { return tg::jvp(f, x, x); }, tg::ones({8})), 1024);
}

TEST(Scan, UpdatesCarriesAndCotangentsInPlace) {
  const auto f = [](const Tensor& x) {
    const auto step = [&](const Tensor& i, const Tensor& y) {
      return tg::cond(
          i % 2 == 0, [&] { return tg::scatter(y, i, y[i + 1] * x[i]); }, [&] { return y; });
    };
    return tg::for_loop(0, 8, step, x);
  };
  const Tensor x = uniform({10'000}, 0, 1, 1);
  EXPECT_LT(workspace_of(f, x), 1024);
  // The carry's cotangent needs a place beside the result, and no more.
  EXPECT_LT(workspace_of(tg::grad([&](const Tensor& at) { return f(at)[2]; }), x),
            2 * 80'000 + 4096);
  EXPECT_GIVES(tg::grad([&](const Tensor& at) { return f(at)[2]; })(x)[2], x[3]);
}

TEST(Scan, GivesAFewClashingUpdatesTheirCotangents) {
  const auto f = [](const Tensor& updates) {
    const auto step = [&](const Tensor& i, const Tensor& y) {
      return tg::scatter(y, tg::stack({i, i + 1, i, i + 500}), updates,
                         {.out_of_range = tg::OutOfRange::drop});
    };
    return tg::sum(tg::for_loop(0, 3, step, tg::zeros({100})));
  };
  EXPECT_GIVES(tg::grad(f)(tg::ones({4})), tg::tensor({0.0, 1.0, 3.0, 0.0}));
}

TEST(Checkpoint, OfAScanKeepsAFewCarries) {
  const auto workspace = [](bool checkpoint) {
    const auto f = [&](const Tensor& x, const Tensor& xs) {
      return tg::sum(tg::fold([](auto h, auto row) { return tg::sin(h) + row; }, x, xs,
                              {.checkpoint = checkpoint}));
    };
    return workspace_of(tg::grad<0, 1>(f), tg::ones({4}), tg::ones({40'001, 4}));
  };
  EXPECT_LT(workspace(true) * 30, workspace(false));
}

TEST(Checkpoint, KeepsOnlyTheArguments) {
  const auto layer = [](const Tensor& x) {
    return tg::for_loop(0, 50, [](auto, auto y) { return tg::sin(y); }, x);
  };
  const auto slope_through = [](const auto& f) {
    return tg::grad([=](const Tensor& x) { return tg::sum(f(f(f(f(x))))); });
  };
  const Tensor x = uniform({100}, 0, 1, 1);
  EXPECT_GIVES(slope_through(tg::checkpoint(layer))(x), slope_through(layer)(x));
  EXPECT_LT(workspace_of(slope_through(tg::checkpoint(layer)), x) * 3,
            workspace_of(slope_through(layer), x));
}

TEST(Cond, RunsOneBranch) {
  const auto f = [](const Tensor& x) {
    return tg::cond(x < 0, [](auto y) { return tg::sqrt(-y); }, [](auto y) { return y * y; }, x);
  };
  EXPECT_EQ(on_both_targets(f, tg::tensor(-4.0)).item(), 2);
  EXPECT_EQ(on_both_targets(tg::grad(f), tg::tensor(-4.0)).item(), -0.25);
  EXPECT_EQ(on_both_targets(tg::grad(f), tg::tensor(3.0)).item(), 6);
  EXPECT_EQ(on_both_targets(tg::grad(tg::grad(f)), tg::tensor(3.0)).item(), 2);
}

TEST(Cond, GivesNumbersThePrecisionOfTheOtherBranch) {
  Tensor x = tg::tensor(2.0F);
  EXPECT_GIVES(tg::cond(
                   x > 0, [&] { return tg::select(x > 1, 0.5, 0.0); }, [&] { return x; }),
               tg::tensor(0.5F));
}

TEST(Cond, UntakenBranchGivesNoNaNWhenBatched) {
  // The product is not elementwise, and `w` is shared by members that take either branch.
  const auto member = [](const Tensor& w, const Tensor& x) {
    return tg::cond(x[0] > 0, [&] { return tg::dot(tg::sqrt(x), w); }, [&] { return tg::sum(x); });
  };
  const auto total = [&](const Tensor& w, const Tensor& xs) {
    return tg::sum(tg::vmap(member, {.in_axes = {tg::unmapped, 0}})(w, xs));
  };
  const Tensor w = tg::tensor({1.0, 2.0});
  const Tensor xs = tg::tensor({{4.0, 1.0}, {-1.0, -9.0}});
  EXPECT_GIVES(tg::grad<0>(total)(w, xs), tg::tensor({2.0, 1.0}));
  EXPECT_GIVES(tg::grad<1>(total)(w, xs), tg::tensor({{0.25, 1.0}, {1.0, 1.0}}));
  EXPECT_GIVES(tg::grad<0>(total)(w, -tg::abs(xs)), tg::zeros({2}));

  const auto root = [](const Tensor& x) {
    return tg::cond(x > 0, [&] { return tg::sqrt(x); }, [&] { return x; });
  };
  EXPECT_GIVES(
      tg::grad([&](auto x) { return tg::sum(tg::map(root, x)); })(tg::tensor({-1.0, 0.0, 4.0})),
      tg::tensor({1.0, 1.0, 0.25}));
}

TEST(Cond, UntakenBranchCannotLoopForEverWhenBatched) {
  const auto halvings = [](const Tensor& x) {
    return tg::cond(
        x > 0,
        [&] {
          return tg::while_loop([](auto y) { return y < 8; }, [](auto y) { return 2 * y; }, x);
        },
        [&] { return x; });
  };
  EXPECT_GIVES(tg::map(halvings, tg::tensor({-1.0, 3.0, 0.0})), tg::tensor({-1.0, 12.0, 0.0}));
}

TEST(SwitchCase, TakesTheBranchOfItsIndex) {
  Tensor x = tg::tensor(3.0);
  const auto f = [&](const Tensor& i) {
    return tg::switch_case(i, [&] { return x; }, [&] { return x * x; }, [&] { return -x; });
  };
  for (const auto& [index, expected] : {std::pair(0, 3), {1, 9}, {2, -3}}) {
    EXPECT_EQ(on_both_targets(f, tg::tensor(index)).item(), expected);
  }
  EXPECT_REFUSED(compiled(f)(tg::tensor(-1)),
                 "among 3 branches: it needs an index from 0 to 2, not -1");
  EXPECT_REFUSED(compiled(f)(tg::tensor(UINT64_MAX)), "switch_case is out of range");
  EXPECT_REFUSED(tg::map(f, tg::tensor({1, 9, 0})), "from 0 to 2, not 9");
  EXPECT_GIVES(tg::map(f, tg::tensor({1, 0, 2})), tg::tensor({9.0, 3.0, -3.0}));
  const std::vector<std::function<Tensor()>> branches = {[&] { return x; }, [&] { return 2 * x; }};
  EXPECT_GIVES(tg::switch_case(1, branches), tg::tensor(6.0));
}

// A carry that is read out of order cannot be computed in place.
TEST(WhileLoop, RotatesItsCarryAnyNumberOfTimes) {
  const auto rotate = [](const Tensor& start, const Tensor& last) {
    const auto step = [](const Tensor& x) {
      tg::check(x[0] < 7, "went too far");
      return tg::roll(x, -1, 0);
    };
    return tg::while_loop([&](const Tensor& x) { return x[0] != last; }, step, start);
  };
  const Tensor start = tg::arange(10);
  const auto once = compiled(rotate);
  // The inner loop starts afresh after an odd number of trips.
  const auto thrice = compiled([&](const Tensor& first) {
    return tg::for_loop(
        0, 3, [&](const Tensor&, const Tensor& x) { return rotate(x, x[1]); }, first);
  });
  for (int trips : {0, 1, 2, 5, 6})
    EXPECT_TRUE(close(once(start, start[trips]), (start + trips) % 10));
  EXPECT_TRUE(close(thrice(start), (start + 3) % 10));
  EXPECT_REFUSED(once(start, start[0] - 1), "went too far");
  EXPECT_TRUE(close(once(start, start[3]), (start + 3) % 10));
}

TEST(WhileLoop, DifferentiatesWithoutABound) {
  const auto root = [](const Tensor& a) { return newton_root(a); };
  const Tensor a = tg::tensor(9.0);
  EXPECT_GIVES(root(a), tg::tensor(3.0));
  EXPECT_GIVES(tg::jvp(root, a, tg::tensor(1.0)).second, tg::tensor(1.0 / 6));
  EXPECT_GIVES(tg::jacobian([&](auto x) { return root(tg::sum(x)); })(tg::tensor({4.0, 5.0})),
               tg::full({2}, 1.0 / 6));
  EXPECT_GIVES(tg::grad(root)(a), tg::tensor(1.0 / 6));
}

TEST(WhileLoop, DifferentiatesBackwardsWithinItsBound) {
  const auto power = [](const Tensor& x, const Tensor& n) {
    return tg::for_loop(0, n, [&](auto, auto y) { return y * x; }, tg::tensor(1.0),
                        {.max_trips = 4});
  };
  const Tensor x = tg::tensor(2.0);
  EXPECT_EQ(on_both_targets(tg::grad(power), x, tg::tensor(0)).item(), 0);
  EXPECT_EQ(on_both_targets(tg::grad(power), x, tg::tensor(4)).item(), 32);
  EXPECT_EQ(on_both_targets(tg::grad(tg::grad(power)), x, tg::tensor(3)).item(), 12);
  EXPECT_EQ(on_both_targets(power, x, tg::tensor(5)).item(), 32);
  for (tg::Target target : {compiled_target(), tg::Target::reference}) {
    const auto slope = tg::jit(tg::grad(power), {.target = target});
    EXPECT_THAT(
        error_of([&] { slope(x, tg::tensor(5)); }),
        testing::ContainsRegex(
            "control_test.cc:[0-9:]+ error: a while loop needs more than the 4 iterations"));
    EXPECT_EQ(slope(x, tg::tensor(2)).item(), 4) << "after a failure";
  }
  EXPECT_REFUSED(tg::zip_with(tg::grad(power), x, tg::tensor({1, 5})),
                 "more than the 4 iterations");
}

TEST(WhileLoop, ThatNeverEndsIsReportedByItsDerivative) {
  const auto f = [](const Tensor& x) {
    return tg::while_loop([](auto y) { return y < 99; }, [](auto y) { return 2 * y; }, x,
                          {.max_trips = 10});
  };
  EXPECT_REFUSED(tg::value_and_grad(f)(tg::tensor(-1.0)), "more than the 10 iterations");
  EXPECT_REFUSED(tg::jit(tg::vmap(tg::value_and_grad(f)))(tg::tensor({1.0, -1.0})),
                 "more than the 10 iterations");
}

TEST(WhileLoop, TakesItsBoundWhenLoaded) {
  const Tensor a = tg::tensor(9.0);
  tg::save(scratch_file("root.mlir"), [](const Tensor& x) { return newton_root(x); }, a);
  EXPECT_GIVES(tg::grad(tg::load(scratch_file("root.mlir"), {.max_trips = 20}))(a),
               tg::tensor(1.0 / 6));
  EXPECT_REFUSED(tg::grad(tg::load(scratch_file("root.mlir"), {.max_trips = 2}))(a),
                 "more than the 2 iterations");
}

TEST(WhileLoop, WithNothingToDifferentiateBlocksNothing) {
  const auto f = [](const Tensor& x) {
    using Pair = std::pair<Tensor, Tensor>;
    const Tensor trips =
        tg::while_loop([](const Pair& state) { return state.first < 100; },
                       [](const Pair& state) { return Pair(state.first * 2, state.second + 1); },
                       Pair(x, tg::tensor(0.0)))
            .second;
    return x * trips + newton_root(tg::stop_gradient(x));
  };
  EXPECT_EQ(on_both_targets(tg::grad(f), tg::tensor(30.0)).item(), 2);
}

TEST(WhileLoop, EndsForEachMemberOfABatchInItsOwnTime) {
  const Tensor a = tg::tensor({1.0, 4.0, 1e4});
  const auto root = [](const Tensor& x) { return newton_root(x, {.max_trips = 20}); };
  EXPECT_GIVES(tg::vmap(root)(a), tg::sqrt(a));
  // At 1 the loop makes no trip, and returns its argument.
  const Tensor slopes = tg::tensor({1.0, 0.25, 0.005});
  EXPECT_GIVES(tg::vmap(tg::grad(root))(a), slopes);
  EXPECT_GIVES(tg::grad([&](auto x) { return tg::sum(tg::vmap(root)(x)); })(a), slopes);
}

TEST(LinearTranspose, GoesThroughALoopThatCounts) {
  const auto f = [](const Tensor& x) {
    return tg::for_loop(
        0, 3, [&](auto i, auto total) { return total + (i + 1) * x[i]; }, tg::zeros({}));
  };
  EXPECT_GIVES(tg::linear_transpose(f, tg::zeros({3}))(tg::tensor(2.0)),
               tg::tensor({2.0, 4.0, 6.0}));
  const auto affine = [](const Tensor& x) {
    return tg::for_loop(0, 3, [&](auto, auto total) { return total + x; }, tg::tensor(1.0));
  };
  EXPECT_REFUSED(tg::linear_transpose(affine, tg::tensor(0.0)), "tg.scan is not linear");
}

TEST(Errors, SayWhatToWriteInstead) {
  Tensor x = tg::ones({3});
  const Tensor yes = tg::tensor(true);
  EXPECT_REFUSED(
      tg::for_loop(
          0, 2, [&](auto, auto y) { return y + x; }, tg::tensor(0.0)),
      "changes the type of its carry: carry is f64[] before an iteration, but f64[3] after "
      "it\nhelp: start with");
  EXPECT_REFUSED(tg::for_loop(
                     0, 2, [](auto, const State& s) { return State{s.position, s.count / 2.0}; },
                     State{x, tg::tensor(1)}),
                 "carry.count is i32[] before an iteration");
  EXPECT_REFUSED(tg::for_loop(
                     0, 2, [](auto, const auto& s) { return std::pair(s.first, s.second + 1); },
                     std::pair(x, 0)),
                 "changes a plain C++ value");
  EXPECT_REFUSED(tg::cond(
                     yes, [&] { return x; }, [&] { return x[0]; }),
                 "the branches disagree: result is f64[3] if true, but f64[] if false\nhelp:");
  EXPECT_REFUSED(tg::cond(
                     yes, [&] { return std::vector{x}; }, [&] { return std::vector{x, x}; }),
                 "lengths [1] if true, but [2] if false");
  EXPECT_REFUSED(tg::cond(yes, [] { return 1; }, [] { return 2; }), "different plain C++ values");
  EXPECT_REFUSED(tg::cond(
                     x > 0, [&] { return x; }, [&] { return x; }),
                 "has to be a bool scalar, not bool[3]\nhelp: reduce it");
  EXPECT_REFUSED(tg::switch_case(x[0], [&] { return x; }),
                 "has to be an integer scalar, not f64[]");
  EXPECT_REFUSED(tg::while_loop([](auto y) { return y; }, [](auto y) { return y; }, x[0]),
                 "help: compare it");
  EXPECT_REFUSED(tg::fold([](auto y, const auto&) { return y; }, x, std::pair(x, tg::ones({4}))),
                 "a loop of 3 steps cannot go through the rows of xs[1], which is f64[4]");
  EXPECT_REFUSED(tg::fold([](auto y, auto) { return y; }, x, x[0]),
                 "cannot go through the rows of xs, which is f64[]");
  EXPECT_REFUSED(tg::fold([](auto y, auto) { return y; }, x, std::tuple()), "needs a `length`");
}

TEST(Errors, TracedValueIsNoBool) {
  const auto f = [](const Tensor& x) { return x > 0 ? x : -x; };
  EXPECT_EQ(f(tg::tensor(-2.0)).item(), 2);
  EXPECT_THAT(
      error_of([&] { tg::jit(f)(tg::tensor(1.0)); }),
      testing::ContainsRegex(
          "control_test.cc:[0-9:]+ error: .*cannot be a C\\+\\+ bool\nhelp: write tangram::cond"));
  EXPECT_REFUSED(f(tg::ones({2})), "is not one truth value\nhelp: use tangram::any");
}

TEST(Errors, ValueMayNotEscapeItsLoop) {
  const auto f = [](const Tensor& x) {
    Tensor latest;
    tg::for_loop(0, 3, [&](auto, auto y) { return latest = y * 2; }, x);
    return latest + 1;
  };
  EXPECT_REFUSED(tg::jit(f)(tg::tensor(1.0)), "in a loop, make it part of the carry");
}

Tensor factorial(const Tensor& n) {
  return tg::cond(n > 0, [&] { return n * factorial(n - 1); }, [&] { return n + 1; });
}

TEST(Errors, RecursionEnds) {
  EXPECT_REFUSED(factorial(tg::tensor(3)), "none may call the function that it is part of");
}

}  // namespace
