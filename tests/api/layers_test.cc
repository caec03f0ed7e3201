#include <tangram/layers.h>

#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;
using Numbers = std::vector<double>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

Tensor key() { return tg::random::key(7); }

// With every tensor drawn anew in f64, so that no bias is 0 and no scale is 1.
template <typename Layer>
Layer scrambled(const Layer& layer) {
  uint64_t seed = 100;
  return tg::map_fields([&](const Tensor& x) { return uniform(x.shape(), -1, 1, ++seed); }, layer);
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

// The gradient of a scalar function of a structure, along a random direction.
template <typename F, typename X>
void expect_finite_differences_agree(F f, const X& x) {
  constexpr double kStep = 1e-5;
  const auto both = compiled(tg::value_and_grad(f));
  const X direction = scrambled(x);
  const auto moved = [&](double by) {
    return both(tg::add_fields(x, tg::scale_fields(direction, by))).first;
  };
  EXPECT_TRUE(close(tg::dot_fields(both(x).second, direction),
                    (moved(kStep) - moved(-kStep)) / (2 * kStep), 1e-7));
}

TEST(AnInitializer, HasItsDeviationAndItsRange) {
  const std::vector<std::pair<tg::Initializer, double>> cases = {
      {tg::lecun_normal, 0.1},
      {tg::he_normal, std::sqrt(0.02)},
      {tg::glorot_uniform, std::sqrt(2.0 / 500)},
      {tg::normal_initializer(0.3), 0.3}};
  for (const auto& [initializer, deviation] : cases) {
    const Tensor weight = tg::Dense::init(key(), 100, 400, {.initializer = initializer}).weight;
    EXPECT_EQ(weight.dtype(), DType::f32);
    EXPECT_NEAR(tg::mean(weight).item() / deviation, 0, 0.02);
    EXPECT_NEAR(std::sqrt(tg::variance(weight).item()) / deviation, 1, 0.015);
    EXPECT_EQ(tg::max(tg::abs(weight)).item() < 1.733 * deviation, initializer.uniform);
  }
  // 8 channels of a group and 25 taps reach each output.
  const Tensor kernel = tg::Conv::init(key(), 16, 200, {5, 5}, {.groups = 2}).weight;
  EXPECT_EQ(kernel.shape(), (tg::Shape{200, 8, 5, 5}));
  EXPECT_NEAR(tg::variance(kernel).item() * 200, 1, 0.03);
}

TEST(Dense, IsAnAffineMapOfTheLastAxis) {
  tg::Dense layer = {tg::tensor({{1., 2., 3.}, {4., 5., 6.}}), tg::tensor({10., 20.})};
  const Tensor x = tg::tensor({1., 0., -1., 2., 1., 0.}, {2, 1, 3});
  EXPECT_GIVES(layer(x), tg::tensor({8., 18., 14., 33.}, {2, 1, 2}));
  layer.bias = tg::Dense::init(key(), 3, 2, {.bias = false}).bias;
  EXPECT_GIVES(layer(x[{0, 0}]), tg::tensor({-2., -2.}));
  EXPECT_EQ(
      compiled(tg::grad([&](const tg::Dense& own) { return tg::sum(own(x)); }))(layer).bias.size(),
      0);
}

TEST(Conv, MatchesLoopsInBothLayouts) {
  tg::ConvLayerOptions options = {.stride = 2, .padding = 1, .dilation = 2, .groups = 2};
  const tg::Conv layer = scrambled(tg::Conv::init(key(), 4, 6, {3}, options));
  const Tensor x = uniform({1, 4, 9}, -1, 1, 1);
  Numbers expected;
  for (int out = 0; out < 6; ++out) {
    for (int place = 0; place < 4; ++place) {
      double total = layer.bias.at({out});
      for (int in = 0; in < 2; ++in) {
        for (int tap = 0; tap < 3; ++tap) {
          if (const int at = 2 * place + 2 * tap - 1; at >= 0 && at < 9)
            total += layer.weight.at({out, in, tap}) * x.at({0, out / 3 * 2 + in, at});
        }
      }
      expected.push_back(total);
    }
  }
  EXPECT_GIVES(layer(x), tg::tensor(expected, {1, 6, 4}));

  options.channels_last = true;
  tg::Conv last = tg::Conv::init(key(), 4, 6, {3}, options);
  EXPECT_EQ(last.weight.shape(), (tg::Shape{3, 2, 6}));
  last.weight = tg::transpose(layer.weight);
  last.bias = layer.bias;
  EXPECT_GIVES(tg::transpose(last(tg::transpose(x, {0, 2, 1})), {0, 2, 1}),
               tg::tensor(expected, {1, 6, 4}));
}

TEST(Embedding, ReadsRowsAndAddsUpTheirGradients) {
  const tg::Embedding table = {tg::tensor({{1., 2.}, {3., 4.}, {5., 6.}})};
  const auto total = [](const tg::Embedding& own, const Tensor& at) { return tg::sum(own(at)); };
  const auto slope = compiled(tg::grad(total));
  EXPECT_GIVES(table(tg::tensor<uint8_t>({2, 0})), tg::tensor({{5., 6.}, {1., 2.}}));
  EXPECT_TRUE(close(slope(table, tg::tensor({2, 0, 2})).weight,
                    tg::tensor({{1., 1.}, {0., 0.}, {2., 2.}})));
  EXPECT_REFUSED(slope(table, tg::tensor({0, 3, 0})), "a token outside [0, 3)");
  EXPECT_REFUSED(slope(table, tg::tensor({0, -1, 0})), "a token outside [0, 3)");
}

TEST(LayerAndRmsNorm, MatchClosedForms) {
  // The variance is 5 and the mean square 21. A large offset costs no accuracy.
  const Tensor x = tg::tensor({1., 3., 5., 7.});
  const tg::LayerNorm layer = scrambled(tg::LayerNorm::init(4, {.epsilon = 4}));
  EXPECT_GIVES(layer(tg::stack({x, x + 1e9})),
               tg::broadcast_to((x - 4) / 3 * layer.weight + layer.bias, {2, 4}));
  const tg::RmsNorm rms = scrambled(tg::RmsNorm::init(4, {.epsilon = 4}));
  EXPECT_GIVES(rms(x), x / 5 * rms.weight);
  expect_finite_differences_agree(
      [](const auto& all) {
        const auto& [first, second, input] = all;
        return tg::sum(tg::sin(second(first(input))));
      },
      std::tuple(layer, rms, uniform({3, 4}, -2, 2, 1)));
}

TEST(Normalization, KeepsItsTypeAndDoesNotOverflowInF16) {
  const Tensor x = tg::convert(tg::tensor({{-1000., 1000.}, {1000., -1000.}}), DType::f16);
  const Tensor signs = tg::sign(x);
  EXPECT_GIVES(tg::LayerNorm::init(2, {.dtype = DType::f16})(x), signs);
  EXPECT_GIVES(tg::RmsNorm::init(2, {.dtype = DType::f16})(x), signs);
  const tg::BatchNorm batch = tg::BatchNorm::init(2, {.dtype = DType::f16});
  EXPECT_GIVES(batch.train(x, batch.initial_statistics()).first, signs);
  EXPECT_EQ(tg::LayerNorm::init(2)(tg::tensor({1, 2}) / 255.0).dtype(), DType::f32);
}

TEST(BatchNorm, TrainsByTheBatchAndEvaluatesByRunningAverages) {
  const tg::BatchNorm layer = {tg::tensor({2., 3.}), tg::tensor({1., -1.}), 1, 0.25, 4};
  // The channels hold 1, 3, 5, 7 and 2, 2, 2, 2.
  const Tensor x = tg::tensor({1., 3., 2., 2., 5., 7., 2., 2.}, {2, 2, 2});
  const auto train = [](const tg::BatchNorm& own, const Tensor& input) {
    return own.train(input, own.initial_statistics());
  };
  const auto [y, running] = compiled(train)(layer, x);
  EXPECT_TRUE(close(y, tg::tensor({-1., 1. / 3, -1., -1., 5. / 3, 3., -1., -1.}, {2, 2, 2})));
  EXPECT_TRUE(close(running.running_mean, tg::tensor({1., 0.5})));
  EXPECT_TRUE(close(running.running_var, tg::tensor({0.75 + 0.25 * 20 / 3, 0.75})));
  EXPECT_GIVES(layer(tg::tensor({7., 8.}, {1, 2}), {tg::tensor({1., 4.}), tg::tensor({5., 12.})}),
               tg::tensor({5., 2.}, {1, 2}));

  tg::BatchNorm last = layer;
  last.axis = -1;
  EXPECT_GIVES(train(last, tg::transpose(x, {0, 2, 1})).first, tg::transpose(y, {0, 2, 1}));
  expect_finite_differences_agree(
      [&](const auto& both) { return tg::sum(tg::sin(std::apply(train, both).first)); },
      std::tuple(layer, uniform({3, 2, 2}, -2, 2, 1)));
  EXPECT_REFUSED(train(layer, tg::ones({1, 2})), "more than one value in each channel");
}

struct Normalized {
  tg::Dense linear;
  tg::BatchNorm norm;
};
TANGRAM_FIELDS(Normalized, linear, norm);

TEST(Layers, LoadPyTorchsFiles) {
  // The state_dict of a Linear(2, 1, bias=False) and a BatchNorm1d(1, eps=1).
  const std::string path = scratch_file("torch.safetensors");
  tg::save_arrays(path, {{"linear.weight", tg::tensor({2.F, 3.F}, {1, 2})},
                         {"norm.weight", tg::tensor({5.F})},
                         {"norm.bias", tg::tensor({7.F})},
                         {"norm.running_mean", tg::tensor({4.F})},
                         {"norm.running_var", tg::tensor({3.F})},
                         {"norm.num_batches_tracked", tg::tensor<int64_t>(9)}});
  Normalized net = {tg::Dense::init(key(), 2, 1, {.bias = false}),
                    tg::BatchNorm::init(1, {.epsilon = 1})};
  net = tg::load_fields(path, net, {.allow_extra = true});
  const tg::BatchStatistics running =
      tg::load_fields(path, net.norm.initial_statistics(), {.name = "norm", .allow_extra = true});
  // (2 + 3·2 − 4) / √(3 + 1) · 5 + 7
  EXPECT_TRUE(close(net.norm(net.linear(tg::tensor({1.F, 2.F}, {1, 2})), running),
                    tg::tensor({17.F}, {1, 1}), 1e-6));
  EXPECT_REFUSED(tg::load_fields(path, tg::Dense::init(key(), 2, 1), {.name = "linear"}),
                 "has no `linear.bias`");
}

TEST(Dropout, KeepsTheMeanAndDropsItsShare) {
  const Tensor x = tg::ones({40'000}, DType::f32);
  const tg::Dropout dropout = {0.2};
  const auto drop = compiled([&](const Tensor& own) { return dropout(x, own); });
  const Tensor y = drop(key());
  EXPECT_TRUE(tg::all((y == 0) | (y == 1.25)));
  EXPECT_NEAR(tg::mean(y).item(), 1, 0.01);
  EXPECT_TRUE(close(drop(key()), y, 0));
  EXPECT_NEAR(tg::mean(y * drop(tg::random::key(8))).item(), 1, 0.015);  // They are independent.
  EXPECT_TRUE(
      close(compiled(tg::grad([&](const Tensor& own) { return tg::sum(dropout(own, key())); }))(x),
            y, 0));
  EXPECT_TRUE(close(dropout(x, std::nullopt), x, 0));
}

// Of one query, on [positions, heads, depth].
template <typename Sees>
Numbers attention_row(const Tensor& q, const Tensor& k, const Tensor& v, int query, int head,
                      Sees sees) {
  Numbers row(v.extent(2));
  double total = 0;
  for (int at = 0; at < k.extent(0); ++at) {
    if (!sees(query, at)) continue;
    double score = 0;
    for (int d = 0; d < q.extent(2); ++d) score += q.at({query, head, d}) * k.at({at, head, d});
    const double weight = std::exp(score / std::sqrt(q.extent(2)));
    total += weight;
    for (int d = 0; d < v.extent(2); ++d) row[d] += weight * v.at({at, head, d});
  }
  for (double& x : row) x = total == 0 ? 0 : x / total;
  return row;
}

template <typename Sees>
Tensor attention_by_loops(const Tensor& q, const Tensor& k, const Tensor& v, Sees sees) {
  Numbers result;
  for (int query = 0; query < q.extent(0); ++query) {
    for (int head = 0; head < q.extent(1); ++head) {
      for (const double x : attention_row(q, k, v, query, head, sees)) result.push_back(x);
    }
  }
  return tg::tensor(result, {q.extent(0), q.extent(1), v.extent(2)});
}

TEST(Attend, MatchesLoops) {
  const Tensor k = uniform({4, 2, 3}, -2, 2, 2);
  const Tensor v = uniform({4, 2, 5}, 1, 2, 3);
  for (const int queries : {2, 4, 6}) {
    const Tensor q = uniform({queries, 2, 3}, -2, 2, 1);
    const Tensor mask = uniform({queries, 4}, 0, 1, 4) > 0.4;
    const auto is_past = [&](int query, int at) { return at <= query + 4 - queries; };
    const auto is_open = [&](int query, int at) { return mask.at<bool>({query, at}); };
    const auto is_both = [&](int query, int at) {
      return is_past(query, at) && is_open(query, at);
    };
    EXPECT_GIVES(
        tg::stack({tg::attend(q, k, v), tg::attend(q, k, v, {.causal = true}),
                   tg::attend(q, k, v, {.mask = mask}),
                   tg::attend(2 * q, k, v, {true, mask, 0.5 / std::numbers::sqrt3})}),
        tg::stack({attention_by_loops(q, k, v, [](int, int) { return true; }),
                   attention_by_loops(q, k, v, is_past), attention_by_loops(q, k, v, is_open),
                   attention_by_loops(q, k, v, is_both)}));
  }
}

TEST(Attend, IsCausalOverLongSequencesToo) {
  const Tensor q = uniform({131, 1, 2}, -2, 2, 1);
  const Tensor k = uniform({140, 1, 2}, -2, 2, 2);
  const Tensor v = uniform({140, 1, 2}, 1, 2, 3);
  const auto causal = [](const std::vector<Tensor>& x) {
    return tg::attend(x[0], x[1], x[2], {.causal = true});
  };
  EXPECT_TRUE(
      close(compiled(causal)(std::vector{q, k, v}),
            attention_by_loops(q, k, v, [](int query, int at) { return at <= query + 9; })));
  expect_finite_differences_agree(
      [&](const std::vector<Tensor>& x) { return tg::sum(tg::square(causal(x))); },
      std::vector{q, k, v});
}

TEST(Attend, HidesALaterKeyEvenIfItIsNotFinite) {
  const Tensor x = uniform({3, 1, 2}, 1, 2, 1);
  const tg::Range earlier = {0, 2};
  const auto causal = [&](const Tensor& own, const Tensor& keys) {
    return tg::attend(own, keys, own, {.causal = true})[earlier];
  };
  const Tensor any = tg::placeholder({"n", 1, 2});
  const Tensor expected =
      attention_by_loops(x, x, x, [](int query, int at) { return at <= query; })[earlier];
  for (const double spoiled : {kNaN, kInfinity}) {
    const Tensor keys = tg::scatter(x, 2, spoiled);
    EXPECT_TRUE(close(on_both_targets(causal, x, keys), expected));
    EXPECT_TRUE(close(tg::trace_once(causal, std::tuple(any, any))(x, keys), expected));
  }
}

TEST(Attend, IgnoresPaddingEvenIfItIsNaN) {
  // The second sequence is all padding, and the first has one position of it.
  const Tensor is_real = tg::tensor({{true, true, false}, {false, false, false}});
  const Tensor x =
      tg::select(tg::expand_dims(is_real, {2, 3}), uniform({2, 3, 2, 2}, 1, 2, 1), kNaN);
  const Tensor mask = tg::expand_dims(is_real, {1, 2}) & tg::expand_dims(is_real, {1, 3});
  const auto total = [](const Tensor& own, const tg::AttendOptions& options) {
    const Tensor y = tg::attend(own, own, own, options);
    return std::pair(tg::sum(tg::square(y)), y);
  };
  const auto [slope, y] =
      compiled(tg::grad([&](const Tensor& own) { return total(own, {.mask = mask}); }))(x);
  const auto [own_slope, own_y] = compiled(tg::grad(
      [&](const Tensor& own) { return total(own, {}); }))(x[{tg::Range{0, 1}, tg::Range{0, 2}}]);
  const std::vector<tg::Padding> with_zeros = {{0, 1}, {0, 1}, {}, {}};
  EXPECT_TRUE(close(y, tg::pad(own_y, with_zeros)));
  EXPECT_TRUE(close(slope, tg::pad(own_slope, with_zeros)));
}

TEST(Attend, DropsWeights) {
  // With equal scores, and the identity as the values, the result is the weights.
  const Tensor zeros = tg::zeros({8, 1, 8});
  const Tensor weights = on_both_targets([&] {
    return tg::attend(zeros, zeros, tg::expand_dims(tg::eye(8), 1),
                      {.dropout = 0.5, .dropout_key = key()});
  });
  EXPECT_TRUE(tg::all((weights == 0) | (weights == 0.25)));
  EXPECT_NEAR(tg::sum(weights == 0).item(), 32, 12);

  // With values of 1, a result is 1 on average, and exactly that only by chance.
  const Tensor ones = tg::ones({128, 16, 1});
  const Tensor kept = compiled([&] {
    return tg::attend(ones, ones, ones, {.causal = true, .dropout = 0.3, .dropout_key = key()});
  })();
  EXPECT_NEAR(tg::mean(kept).item(), 1, 0.015);
  EXPECT_GT(tg::sum(tg::abs(kept - 1) > 1e-9).item(), 1900);
}

TEST(Attention, ProjectsIntoHeadsAndBack) {
  const tg::Attention layer = scrambled(tg::Attention::init(key(), 6, 2));
  const Tensor x = uniform({3, 6}, -1, 1, 1);
  const Tensor memory = uniform({4, 6}, -1, 1, 2);
  const auto in_heads = [](const Tensor& y) { return tg::reshape(y, {-1, 2, 3}); };
  const Tensor mixed =
      attention_by_loops(in_heads(layer.query(x)), in_heads(layer.key(memory)),
                         in_heads(layer.value(memory)), [](int, int) { return true; });
  EXPECT_GIVES(layer.cross(x, memory), layer.output(tg::reshape(mixed, {3, 6})));
  expect_finite_differences_agree(
      [](const auto& both) { return tg::sum(tg::sin(both.first(both.second, {.causal = true}))); },
      std::pair(layer, uniform({2, 3, 6}, -1, 1, 3)));
}

// The hidden states of one sequence.
Tensor lstm_by_loops(const tg::Lstm& layer, const Tensor& xs) {
  const int64_t width = layer.recurrent.extent(1);
  Numbers hidden(width);
  Numbers cell(width);
  Numbers all;
  for (int time = 0; time < xs.extent(0); ++time) {
    Numbers gates = layer.input.bias.to_vector();
    for (int row = 0; row < 4 * width; ++row) {
      for (int i = 0; i < xs.extent(1); ++i)
        gates[row] += layer.input.weight.at({row, i}) * xs.at({time, i});
      for (int i = 0; i < width; ++i) gates[row] += layer.recurrent.at({row, i}) * hidden[i];
    }
    for (int i = 0; i < width; ++i) {
      cell[i] = logistic(gates[width + i]) * cell[i] +
                logistic(gates[i]) * std::tanh(gates[2 * width + i]);
      hidden[i] = logistic(gates[3 * width + i]) * std::tanh(cell[i]);
      all.push_back(hidden[i]);
    }
  }
  return tg::tensor(all, {-1, width});
}

TEST(Lstm, MatchesLoopsInBothDirectionsAndFromAState) {
  EXPECT_TRUE(close(tg::Lstm::init(key(), 3, 1).input.bias, tg::tensor({0.f, 1.f, 0.f, 0.f})));
  const tg::Lstm layer = scrambled(tg::Lstm::init(key(), 3, 2));
  const Tensor xs = uniform({5, 3}, -2, 2, 1);
  const Tensor expected = lstm_by_loops(layer, xs);
  EXPECT_GIVES(layer(xs).first, expected);
  EXPECT_GIVES(layer(tg::reverse(xs, 0), {.reverse = true}).first, tg::reverse(expected, 0));
  const tg::LstmState after_two = layer(xs[tg::Range{0, 2}]).second;
  EXPECT_GIVES(layer(xs[tg::Range{3}], {.initial = layer.step(after_two, xs[2])}).first,
               expected[tg::Range{3}]);
}

TEST(Lstm, SkipsPaddingEvenIfItIsNaN) {
  const tg::Lstm layer = scrambled(tg::Lstm::init(key(), 3, 2));
  const Tensor mask = tg::tensor({{true, true}, {true, true}, {true, false}});
  const Tensor xs = tg::select(tg::expand_dims(mask, -1), uniform({3, 2, 3}, -2, 2, 1), kNaN);
  const auto [outputs, last] = compiled([&] { return layer(xs, {.mask = mask}); })();
  const Tensor longer = lstm_by_loops(layer, xs[{tg::Range{}, 0}]);
  const Tensor shorter = lstm_by_loops(layer, xs[{tg::Range{0, 2}, 1}]);
  EXPECT_TRUE(close(outputs, tg::stack({longer, tg::pad(shorter, {{0, 1}, {}})}, 1)));
  EXPECT_TRUE(close(last.hidden, tg::stack({longer[-1], shorter[-1]})));
  expect_finite_differences_agree(
      [&](const tg::Lstm& own) { return tg::sum_fields(own(xs, {.mask = mask})); }, layer);
}

TEST(Layers, TakeSymbolicBatchesAndLengths) {
  const auto embed = scrambled(tg::Embedding::init(key(), 5, 4));
  const auto layer_norm = scrambled(tg::LayerNorm::init(4));
  const auto batch_norm = scrambled(tg::BatchNorm::init(4, {.axis = -1}));
  const auto attention = scrambled(tg::Attention::init(key(), 4, 2));
  const auto lstm = scrambled(tg::Lstm::init(key(), 4, 5));
  const auto losses = [&](const Tensor& tokens) {
    const Tensor x = attention(layer_norm(embed(tokens)), {.causal = true});
    const Tensor y = batch_norm.train(x, batch_norm.initial_statistics()).first;
    return tg::cross_entropy(lstm(y).first, tokens);
  };
  const Tensor tokens = uniform({2, 3}, 0, 5, 1, DType::i32);
  const auto any_size = tg::trace_once(losses, tg::placeholder({"batch", "length"}, DType::i32));
  EXPECT_TRUE(close(compiled(any_size)(tokens), compiled(losses)(tokens)));
}

TEST(CrossEntropy, MatchesClosedFormsFarOutToo) {
  const Tensor p = tg::tensor({{0.5, 0.25, 0.25}, {0.1, 0.2, 0.7}});
  const Tensor logits = tg::log(p) + 3;
  const Tensor labels = tg::tensor({1, 2});
  EXPECT_GIVES(tg::cross_entropy(logits, labels), -tg::log(tg::tensor({0.25, 0.7})));
  const Tensor spread = 0.7 * tg::one_hot(labels, 3) + 0.1;
  const Tensor smoothed = -tg::sum(spread * tg::log(p), -1);
  EXPECT_GIVES(
      tg::stack({tg::cross_entropy(logits, labels, {.label_smoothing = 0.3}),
                 tg::cross_entropy(logits, tg::one_hot(labels, 3), {.label_smoothing = 0.3}),
                 tg::cross_entropy(logits, spread)}),
      tg::stack({smoothed, smoothed, smoothed}));

  const Tensor far = tg::tensor({{0., -100., -kInfinity}, {1e4, -1e4, -kInfinity}});
  const Tensor losses = tg::tensor({std::exp(-100), 2e4});
  for (const Tensor& targets : {tg::tensor({0, 1}), tg::eye(2, {.columns = 3})}) {
    const auto total = [&](const Tensor& z) { return tg::sum(tg::cross_entropy(z, targets)); };
    EXPECT_GIVES(tg::cross_entropy(far, targets), losses);
    EXPECT_TRUE(
        close_in_norm(compiled(tg::grad(total))(far), tg::tensor({{0., 0., 0.}, {1., -1., 0.}})));
  }
}

TEST(CrossEntropy, IgnoresOneLabelAndRefusesOthersOutOfRange) {
  const auto both = compiled(tg::value_and_grad([](const Tensor& logits, const Tensor& labels) {
    return tg::sum(tg::cross_entropy(logits, labels, {.ignored_label = -100}));
  }));
  const Tensor logits = tg::tensor({{0., 0.}, {kNaN, 1.}});
  const auto [loss, slope] = both(logits, tg::tensor({1, -100}));
  EXPECT_TRUE(close(loss, tg::tensor(std::numbers::ln2)));
  EXPECT_TRUE(close(slope, tg::tensor({{0.5, -0.5}, {0., 0.}})));
  EXPECT_REFUSED(both(logits, tg::tensor({1, -1})), "a label outside [0, 2)");
  EXPECT_REFUSED(both(logits, tg::tensor({2, 0})), "a label outside [0, 2)");
}

TEST(BinaryCrossEntropy, IsRightAtZeroAndInTheTails) {
  const Tensor z = tg::tensor({0., 0., 2., 800., -800., 50., kInfinity, -kInfinity});
  const Tensor p = tg::tensor({1., 0.25, 0.5, 0., 1., 1., 1., 0.});
  const double ln2 = std::numbers::ln2;
  EXPECT_GIVES(tg::binary_cross_entropy(z, p), tg::tensor({ln2, ln2, std::log1p(std::exp(2)) - 1,
                                                           800., 800., std::exp(-50), 0., 0.}));
  const auto slope =
      tg::grad([&](const Tensor& own) { return tg::sum(tg::binary_cross_entropy(own, p)); });
  EXPECT_GIVES(slope(z),
               tg::tensor({-0.5, 0.25, logistic(2) - 0.5, 1., -1., -std::exp(-50), 0., 0.}));
  EXPECT_GIVES(tg::jvp(slope, z, tg::ones_like(z)).second[tg::Range{.stop = 3}],
               tg::tensor({0.25, 0.25, logistic(2) * logistic(-2)}));
  EXPECT_GIVES(tg::binary_cross_entropy(tg::tensor(0.), tg::tensor(true)), tg::tensor(ln2));
  EXPECT_REFUSED(tg::binary_cross_entropy(z, 2 * p - 1), "a target outside [0, 1]");
  EXPECT_REFUSED(tg::cross_entropy(z, tg::tensor(2.)), "needs integers as labels");
}

TEST(HuberLoss, IsQuadraticAndThenLinear) {
  const Tensor x = tg::tensor({-4., 1., 2., 3., 6.});
  const auto losses = [](const Tensor& own) { return tg::huber_loss(own, tg::ones({5}), 2); };
  EXPECT_GIVES(losses(x), tg::tensor({8., 0., 0.5, 2., 8.}));
  EXPECT_GIVES(tg::jvp(losses, x, tg::ones({5})).second, tg::tensor({-2., 0., 1., 2., 2.}));
}

TEST(Layers, RefuseBadArgumentsAtTheUsersLine) {
  const Tensor x = tg::ones({2, 3, 4}, DType::f32);
  const tg::Attention attention = tg::Attention::init(key(), 4, 2);
  const tg::Lstm lstm = tg::Lstm::init(key(), 4, 2);
  const tg::BatchNorm batch = tg::BatchNorm::init(3, {.axis = 3});
  const std::vector<std::pair<std::function<void()>, std::string>> cases = {
      {[&] { tg::Dense::init(key(), 0, 2); }, "`inputs` to be at least 1, not 0"},
      {[&] { tg::Dense::init(x, 1, 2); }, "needs a key"},
      {[&] { tg::Dense::init(key(), 1, 2, {.dtype = DType::i32}); }, "real floats, not i32"},
      {[&] { tg::Dense::init(key(), 5, 2)(x); },
       "axis -1 of `x` to have size 5, but it is f32[2, 3, 4]"},
      {[&] { tg::Dense{}(x); }, "is empty"},
      {[&] { tg::Dense{tg::ones({2, 4}), tg::ones({1})}(x); }, "`bias` to have the shape [2]"},
      {[&] { tg::Conv::init(key(), 4, 3, {3}, {.groups = 2}); }, "into 2 groups"},
      {[&] { tg::Conv::init(key(), 4, 3, {3})(x); }, "channels"},
      {[&] { tg::Embedding::init(key(), 4, 3)(x); }, "needs integers"},
      {[&] { tg::LayerNorm::init(1)(x); }, "to have size 1"},
      {[&] { tg::RmsNorm::init(4, {.epsilon = -1}); }, "`epsilon`"},
      {[&] { batch(x, batch.initial_statistics()); }, "rank 4 or more"},
      {[&] { tg::Dropout{1}(x, key()); }, "`rate` to be in [0, 1), not 1"},
      {[&] { tg::Attention::init(key(), 4, 3); }, "among 3 heads"},
      {[&] { attention(x, {.mask = tg::ones({3, 3})}); }, "needs bools as `mask`"},
      {[&] { attention(x, {.mask = tg::ones({2, 3}) > 0}); }, "cannot broadcast `mask`"},
      {[&] { attention.cross(x, tg::ones({5, 3, 4})); }, "to agree on axis -4"},
      {[&] { lstm(x, {.mask = tg::ones({3, 2}) > 0}); }, "`mask` to have the shape [2, 3]"},
      {[&] { lstm(x, {.initial = tg::LstmState{x, x}}); }, "`hidden` to have the shape [3, 2]"},
      {[&] { tg::cross_entropy(x, tg::tensor({0, 1, 2})); }, "`targets` to have the shape [2, 3]"},
      {[&] { tg::huber_loss(tg::ones({3, 1}), tg::ones({3})); }, "the shape [3, 1]"},
      {[&] { tg::huber_loss(x, tg::complex(x, x)); }, "`targets`"},
  };
  for (const auto& [action, words] : cases) {
    EXPECT_THAT(error_of(action),
                testing::AllOf(testing::HasSubstr("layers_test.cc"), testing::HasSubstr(words)));
  }
}

}  // namespace
