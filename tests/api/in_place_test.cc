#include <tangram/in_place.h>

#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "tests/support/support.h"

namespace {

using tg::Tensor;

void count_up(Tensor& x) { x += 1; }

TEST(JitInPlace, UpdatesItsStateAndReturnsTheRestOnEveryTarget) {
  for (const tg::Target target : {compiled_target(), tg::Target::reference}) {
    int traces = 0;
    const auto fibonacci = [&](std::pair<Tensor, Tensor>& last, const Tensor& factor) {
      ++traces;
      last = {last.second, last.first + last.second};
      return std::vector{last.first * factor, factor};
    };
    const auto step = tg::jit_in_place(fibonacci, {.target = target});
    std::pair last(tg::zeros({3}), tg::ones({3}));
    std::vector<Tensor> results;
    for (int i = 1; i <= 10; ++i) results = step(last, tg::tensor(1. * i));
    EXPECT_TRUE(close(last.second, tg::full({3}, 89)));
    EXPECT_TRUE(close(results.at(0), tg::full({3}, 550)));
    EXPECT_TRUE(close(results.at(1), tg::tensor(10.)));
    EXPECT_EQ(traces, 1);
  }
}

TEST(JitInPlace, AlternatesBetweenTwoBlocks) {
  const auto step = tg::jit_in_place(count_up);
  Tensor x = tg::zeros({1000});
  std::set<const double*> blocks;
  std::vector<Tensor> rivals;  // These would take a block that had been freed.
  for (int i = 0; i < 20; ++i) {
    step(x);
    blocks.insert(x.data<double>().data());
    rivals.push_back(x + 0.5);
  }
  EXPECT_EQ(blocks.size(), 2);
  EXPECT_TRUE(close(x, tg::full({1000}, 20)));
}

TEST(JitInPlace, NeverWritesWhatTheUserHasKept) {
  std::vector<double> own(1000, 0);
  Tensor x = tg::view(own);
  std::vector<Tensor> kept;
  {
    const auto step = tg::jit_in_place(count_up);
    for (int i = 1; i <= 12; ++i) {
      step(x);
      if (i == 3) kept.push_back(x);
      if (i == 4) kept.push_back(tg::named("x", x));
      if (i == 7) kept.push_back(tg::reshape(x, {10, 100}));
    }
    const auto captured = tg::jit([x] { return x + 0; });
    captured();
    for (int i = 0; i < 4; ++i) step(x);
    kept.push_back(captured());
  }
  // The tensors outlive the function.
  EXPECT_TRUE(close(x, tg::full({1000}, 16)));
  EXPECT_TRUE(close(kept[0], tg::full({1000}, 3)));
  EXPECT_TRUE(close(kept[1], tg::full({1000}, 4)));
  EXPECT_TRUE(close(kept[2], tg::full({10, 100}, 7)));
  EXPECT_TRUE(close(kept[3], tg::full({1000}, 12)));
  EXPECT_THAT(own, testing::Each(0));
}

TEST(JitInPlace, LeavesTheStateAloneIfACallFails) {
  const auto step = tg::jit_in_place([](Tensor& x, const Tensor& change) {
    x += change;
    tg::check(x < 5, "too large");
  });
  Tensor x = tg::tensor(0.);
  for (int i = 0; i < 3; ++i) step(x, tg::tensor(1.));
  EXPECT_REFUSED(step(x, tg::tensor(9.)), "too large");
  EXPECT_EQ(x.item(), 3);
  step(x, tg::tensor(1.));
  EXPECT_EQ(x.item(), 4);
}

TEST(JitInPlace, ServesSeveralThreadsWithTheirOwnStates) {
  const auto step = tg::jit_in_place(count_up);
  std::vector<Tensor> states = {tg::zeros({500}), tg::full({500}, 1000), tg::full({500}, 2000)};
  {
    std::vector<std::jthread> threads;
    threads.reserve(states.size());
    for (Tensor& x : states) {
      threads.emplace_back([&] {
        for (int i = 0; i < 300; ++i) step(x);
      });
    }
  }
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(close(states[i], tg::full({500}, 1000 * i + 300)));
}

TEST(JitInPlace, WorksInATraceAndWithOtherLayoutsAndBoundedResults) {
  const auto square = tg::jit_in_place([](Tensor& x) { x *= x; });
  const auto fourth_power = [&](Tensor x) {
    square(x);
    square(x);
    return x;
  };
  EXPECT_GIVES(tg::grad(fourth_power)(tg::tensor(2.)), tg::tensor(32.));

  const auto by_columns = tg::jit_in_place(count_up, {.results = tg::Layout::column_major});
  Tensor matrix = tg::tensor({{1., 2., 3.}, {4., 5., 6.}});
  for (int i = 0; i < 3; ++i) by_columns(matrix);
  EXPECT_TRUE(close(matrix, tg::tensor({{4., 5., 6.}, {7., 8., 9.}})));

  const auto longer = tg::jit_in_place([](Tensor& count) {
    count += 1;
    return tg::dynamic_truncate(tg::arange(5.), 0, count);
  });
  Tensor count = tg::tensor(1);
  EXPECT_TRUE(close(longer(count), tg::arange(2.)));
  EXPECT_TRUE(close(longer(count), tg::arange(3.)));
}

TEST(JitInPlace, RefusesAStepThatChangesTypesOrPlainValues) {
  Tensor x = tg::ones({2}, tg::DType::f32);
  EXPECT_REFUSED(tg::jit_in_place([](Tensor& own) { own *= tg::tensor(2.); })(x),
                 "state is f32[2] before the step, but f64[2] after it");
  std::pair counted(x, 0);
  EXPECT_REFUSED(tg::jit_in_place([](auto& own) { ++own.second; })(counted), "a plain C++ value");
  std::vector<Tensor> list = {x};
  EXPECT_REFUSED(tg::jit_in_place([&](auto& own) { own.push_back(x); })(list), "lengths");
}

}  // namespace
