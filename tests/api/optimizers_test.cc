#include <tangram/layers.h>
#include <tangram/optimizers.h>

#include <cmath>
#include <complex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;
using Numbers = std::vector<double>;

struct Line {
  Tensor w, b;
  double plain = 1.5;
};
TANGRAM_FIELDS(Line, w, b, plain);

Line line_of(const Numbers& x) { return {tg::tensor({x[0], x[1]}, {1, 2}), tg::tensor(x[2])}; }
Tensor joined(const Line& line) {
  return tg::concatenate({tg::flatten(line.w), tg::flatten(line.b)});
}

// Six steps on Σ x⁴ / 4, by the optimizer and by `rule(x, slope, i, step)` for each number.
template <typename Rule>
void expect_follows(const tg::Optimizer& optimizer, Rule rule) {
  const auto loss = [](const Line& line) { return tg::sum(tg::pow(joined(line), 4)) / 4; };
  int traces = 0;
  const auto step = compiled([&](const tg::Training<Line>& now) {
    ++traces;
    return optimizer.update(now, tg::grad(loss)(now.parameters));
  });
  Numbers x = {1.2, -0.7, 0.9};
  tg::Training<Line> training = optimizer.init(line_of(x));
  for (int t = 1; t <= 6; ++t) {
    training = step(training);
    for (int i = 0; i < 3; ++i) x[i] = rule(x[i], std::pow(x[i], 3), i, t);
  }
  EXPECT_TRUE(close(joined(training.parameters), tg::tensor(x)));
  EXPECT_EQ(training.step.item(), 6);
  EXPECT_EQ(training.parameters.plain, 1.5);
  EXPECT_EQ(traces, 1);
}

TEST(Sgd, FollowsItsRecurrence) {
  expect_follows(tg::sgd({.rate = [](const Tensor& step) { return 0.1 / (1 + step); }}),
                 [](double x, double slope, int, int t) { return x - 0.1 / t * slope; });
  for (const bool nesterov : {false, true}) {
    Numbers velocity(3);
    expect_follows(
        tg::sgd({.rate = 0.1, .momentum = 0.8, .nesterov = nesterov, .weight_decay = 0.3}),
        [&](double x, double slope, int i, int) {
          slope += 0.3 * x;
          velocity[i] = 0.8 * velocity[i] + slope;
          return x - 0.1 * (nesterov ? slope + 0.8 * velocity[i] : velocity[i]);
        });
  }
}

TEST(AdamAndAdamW, FollowTheirRecurrences) {
  const tg::AdamOptions options = {.rate = 0.1,
                                   .beta1 = 0.7,
                                   .beta2 = 0.9,
                                   .epsilon = 0.01,
                                   .weight_decay = 0.3,
                                   .decays = tg::is_weight_matrix};
  for (const bool is_decoupled : {false, true}) {
    Numbers mean(3);
    Numbers square(3);
    expect_follows(is_decoupled ? tg::adamw(options) : tg::adam(options),
                   [&](double x, double slope, int i, int t) {
                     const double decay = i < 2 ? 0.3 * x : 0;
                     if (!is_decoupled) slope += decay;
                     mean[i] = 0.7 * mean[i] + 0.3 * slope;
                     square[i] = 0.9 * square[i] + 0.1 * slope * slope;
                     const double root = std::sqrt(square[i] / (1 - std::pow(0.9, t)));
                     const double move = mean[i] / (1 - std::pow(0.7, t)) / (root + 0.01);
                     return x - 0.1 * (is_decoupled ? move + decay : move);
                   });
  }
}

template <typename T>
T after_one_step(const tg::Optimizer& optimizer, const T& parameters, const T& gradient) {
  return compiled([&](const T& slope) {
    return optimizer.update(optimizer.init(parameters), slope).parameters;
  })(gradient);
}

TEST(Clipping, BoundsElementsAndThenTheNormOfAll) {
  const auto clipped = [](const tg::Clipping& clip, const Numbers& slope) {
    return -joined(
        after_one_step(tg::sgd({.rate = 1, .clip = clip}), line_of({0, 0, 0}), line_of(slope)));
  };
  EXPECT_TRUE(close(clipped({.norm = 1}, {2, -3, 6}), tg::tensor({2., -3., 6.}) / 7));
  EXPECT_TRUE(close(clipped({.norm = 8}, {2, -3, 6}), tg::tensor({2., -3., 6.})));
  EXPECT_TRUE(close(clipped({.norm = 1}, {0, 0, 0}), tg::zeros({3})));
  EXPECT_TRUE(close(clipped({.norm = 1}, {2e200, -3e200, 6e200}), tg::tensor({2., -3., 6.}) / 7));
  EXPECT_TRUE(close(clipped({.element = 2, .norm = 1}, {1, -3, 6}), tg::tensor({1., -2., 2.}) / 3));
  EXPECT_GIVES(
      tg::norm_fields(std::pair(tg::tensor({3e30f}), tg::tensor(-4e30f))) / 5e30 > 0.999999,
      tg::tensor(true));
}

TEST(AnOptimizer, KeepsEachTypeAndLeavesIntegers) {
  using Complex = std::complex<double>;
  const auto half = [](double x) { return tg::convert(x, DType::f16); };
  const std::vector<Tensor> parameters = {half(1), tg::tensor(1.f), tg::tensor(Complex(1, 1)),
                                          tg::tensor(5)};
  // Adam's first step has the length of the rate. In f16, this slope's square would be 0.
  const std::vector<Tensor> slopes = {half(1e-5), tg::tensor(-3.f), tg::tensor(Complex(3, 4)),
                                      tg::tensor(9)};
  const std::vector<Tensor> next =
      after_one_step(tg::adam({.rate = 0.5, .epsilon = 1e-20}), parameters, slopes);
  EXPECT_TRUE(close(next[0], half(0.5)));
  EXPECT_TRUE(close(next[1], tg::tensor(1.5f), 1e-6));
  EXPECT_TRUE(close(next[2], tg::tensor(Complex(0.7, 0.6))));
  EXPECT_TRUE(close(next[3], tg::tensor(5)));
  EXPECT_TRUE(
      close(after_one_step(tg::sgd({.rate = 1, .clip = {.element = 1}}), parameters[2], slopes[2]),
            tg::tensor(Complex(0.4, 0.2))));
}

TEST(AnOptimizer, NamesEachParameterToItsFilter) {
  std::vector<std::string> names;
  const auto is_bias = [&](std::string_view name, const Tensor&) {
    names.emplace_back(name);
    return name.ends_with("b");
  };
  const tg::Optimizer optimizer = tg::sgd({.rate = 1, .weight_decay = 0.5, .decays = is_bias});
  const Line line = line_of({2, 2, 2});
  const Line zero = line_of({0, 0, 0});
  EXPECT_TRUE(close(joined(after_one_step(optimizer, line, zero)), tg::tensor({2., 2., 1.})));
  after_one_step(optimizer, std::vector{line}, std::vector{zero});
  EXPECT_THAT(names, testing::ElementsAre("w", "b", "[0].w", "[0].b"));
}

TEST(AnOptimizer, RunsInALoopAndHasADerivativeInItsRate) {
  // On x² / 2, four steps from 1 reach (1 - rate)⁴.
  const auto reached = [](const Tensor& rate) {
    const tg::Optimizer optimizer = tg::sgd({.rate = rate});
    const auto step = [&](const Tensor&, const tg::Training<Tensor>& now) {
      return optimizer.update(now, now.parameters);
    };
    return tg::for_loop(0, 4, step, optimizer.init(tg::tensor(1.))).parameters;
  };
  EXPECT_GIVES(tg::vmap(tg::grad(reached))(tg::tensor({0.5, 0.25})),
               tg::tensor({-0.5, -4 * 0.421875}));
}

TEST(ASchedule, WarmsUpFallsAndStays) {
  const tg::ScheduleOptions options = {.peak = 16, .steps = 6, .warmup = 2, .end = 1};
  const auto rates = [](const tg::Schedule& schedule) {
    return tg::vmap([&](const Tensor& step) { return schedule(step); })(tg::arange(8));
  };
  const double swing = 7.5 * std::sqrt(0.5);
  EXPECT_GIVES(rates(tg::linear_schedule(options)),
               tg::tensor({8., 16., 16., 12.25, 8.5, 4.75, 1., 1.}));
  EXPECT_GIVES(rates(tg::cosine_schedule(options)),
               tg::tensor({8., 16., 16., 8.5 + swing, 8.5, 8.5 - swing, 1., 1.}));
  EXPECT_GIVES(rates(tg::exponential_schedule(options)),
               tg::tensor({8., 16., 16., 8., 4., 2., 1., 1.}));
  EXPECT_GIVES(rates(tg::linear_schedule({.peak = 4, .steps = 4})),
               tg::tensor({4., 3., 2., 1., 0., 0., 0., 0.}));
}

TEST(AnOptimizer, RefusesBadOptionsAndForeignStates) {
  EXPECT_REFUSED(tg::sgd({.rate = -1}), "`rate` to be finite and at least 0, not -1");
  EXPECT_REFUSED(tg::sgd({.rate = 1, .nesterov = true}), "needs a `momentum`");
  EXPECT_REFUSED(tg::adam({.beta2 = 1}), "adam needs `beta2` to be in [0, 1), not 1");
  EXPECT_REFUSED(tg::adamw({.clip = {.norm = 0}}), "adamw needs `clip.norm` to be positive");
  EXPECT_REFUSED(tg::cosine_schedule({.peak = 1, .steps = 5, .warmup = 5}), "needs more `steps`");
  EXPECT_REFUSED(tg::exponential_schedule({.peak = 1, .steps = 5}), "`end` to be positive");

  const Line line = line_of({1, 2, 3});
  const tg::Training<Line> training = tg::adam().init(line);
  EXPECT_REFUSED(tg::sgd({.rate = 1}).update(training, line), "keeps 0 moments, but was given 2");
  EXPECT_REFUSED(tg::adam().update(training, Line{line.b, line.b}),
                 "`gradient.w` to have the shape [1, 2]");
  EXPECT_REFUSED(tg::adam({.rate = tg::ones({2})}).update(training, line), "`rate` to have rank 0");
  EXPECT_REFUSED(tg::adam().update(tg::adam().init(std::vector{line}), std::vector{line, line}),
                 "vector lengths");
}

struct Net {
  tg::Dense first;
  tg::BatchNorm norm;
  tg::Dropout dropout;
  tg::Dense second;
};
TANGRAM_FIELDS(Net, first, norm, dropout, second);

struct Progress {
  tg::Training<Net> training;
  tg::BatchStatistics statistics;
  Tensor key;
};
TANGRAM_FIELDS(Progress, training, statistics, key);

tg::Optimizer scheduled_adamw() {
  return tg::adamw({.rate = tg::cosine_schedule({.peak = 0.05, .steps = 40, .warmup = 4}),
                    .weight_decay = 0.01,
                    .clip = {.norm = 1}});
}

Progress fresh_run(uint64_t seed) {
  const std::vector<Tensor> keys = tg::random::split(tg::random::key(seed), 3);
  const Net net = {tg::Dense::init(keys[0], 2, 16, {.bias = false}),
                   tg::BatchNorm::init(16),
                   {0.1},
                   tg::Dense::init(keys[1], 16, 2)};
  return {scheduled_adamw().init(net), net.norm.initial_statistics(), keys[2]};
}

// Learns which of two numbers is the larger. It compiles anew, as another process would.
double train(Progress& progress, int steps) {
  const auto take_step = [](Progress& now) {
    const std::vector<Tensor> keys = tg::random::split(now.key, 3);
    const Tensor x = tg::random::normal(keys[0], {64, 2}, DType::f32);
    const auto loss = [&](const Net& net) {
      const auto [hidden, statistics] = net.norm.train(net.first(x), now.statistics);
      const Tensor logits = net.second(net.dropout(tg::relu(hidden), keys[1]));
      return std::pair(tg::mean(tg::cross_entropy(logits, tg::argmax(x, -1))), statistics);
    };
    const auto [value, slope] = tg::value_and_grad(loss)(now.training.parameters);
    now = {scheduled_adamw().update(now.training, slope), value.second, keys[2]};
    return value.first;
  };
  const auto step = tg::jit_in_place(take_step, {.target = compiled_target()});
  double loss = 0;
  for (int i = 0; i < steps; ++i) loss = step(progress).item();
  return loss;
}

TEST(ARun, ResumesFromSafetensorsWithTheSameBits) {
  Progress whole = fresh_run(1);
  EXPECT_LT(train(whole, 40), 0.2);
  tg::save_fields(scratch_file("whole.safetensors"), whole);

  Progress first_part = fresh_run(1);
  train(first_part, 17);
  tg::save_fields(scratch_file("part.safetensors"), first_part);
  Progress resumed = tg::load_fields(scratch_file("part.safetensors"), fresh_run(2));
  EXPECT_EQ(resumed.training.step.item(), 17);
  train(resumed, 23);
  tg::save_fields(scratch_file("resumed.safetensors"), resumed);

  const std::string expected = contents_of(scratch_file("whole.safetensors"));
  EXPECT_THAT(expected, testing::HasSubstr("training.moments[1].second.weight"));
  EXPECT_TRUE(contents_of(scratch_file("resumed.safetensors")) == expected);
}

}  // namespace
