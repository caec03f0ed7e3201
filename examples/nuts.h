// The No-U-Turn Sampler, with a multinomial choice among a trajectory's points. During warm-up each
// chain tunes its step by dual averaging, and the scales of its coordinates from its own draws.
// The functions are written for one chain, and `sample` runs them under vmap.

#ifndef EXAMPLES_NUTS_H_
#define EXAMPLES_NUTS_H_

#include <tangram/tangram.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numbers>
#include <utility>
#include <vector>

namespace nuts {

namespace tg = tangram;
using tg::Tensor;

// Of an f64 vector of free parameters, up to a constant.
using LogDensity = std::function<Tensor(const Tensor&)>;

struct Options {
  std::int64_t warmup = 1000;
  std::int64_t draws = 1000;  // For each chain.
  double target_acceptance = 0.8;
  std::int64_t max_depth = 10;  // A trajectory doubles at most so many times.
  // Called after each iteration, with the number that are done.
  std::function<void(std::int64_t)> on_progress = [](std::int64_t) {};
};

struct Draws {
  Tensor positions;  // [draw, chain, parameter].
  // After warm-up, over all chains. A divergence means that the draws may be biased.
  std::int64_t divergences = 0;
  std::int64_t gradients = 0;
};

namespace detail {

// A rise in energy beyond this means that the integrator has blown up.
inline constexpr double kDivergence = 1000;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <typename T>
T either(const Tensor& condition, const T& on_true, const T& on_false) {
  const auto choose = [&](const Tensor& a, const Tensor& b) { return tg::select(condition, a, b); };
  return tg::map_fields(choose, on_true, on_false);
}

struct Point {
  Tensor position, log_density, gradient;
};
TANGRAM_FIELDS(Point, position, log_density, gradient);

inline Point point_at(const LogDensity& log_density, const Tensor& position) {
  const auto [value, gradient] = tg::value_and_grad(log_density)(position);
  return {position, value, gradient};
}

// The momentum is that of the coordinates position / scales, which have unit mass.
struct Phase {
  Tensor energy() const { return 0.5 * tg::dot(momentum, momentum) - point.log_density; }

  Point point;
  Tensor momentum;
};
TANGRAM_FIELDS(Phase, point, momentum);

inline Phase leapfrog(const LogDensity& log_density, const Phase& from, const Tensor& steps) {
  const Tensor halfway = from.momentum + 0.5 * steps * from.point.gradient;
  const Point point = point_at(log_density, from.point.position + steps * halfway);
  return {point, halfway + 0.5 * steps * point.gradient};
}

// Whether a stretch with these momenta at its ends, and this sum of momenta, has turned back.
inline Tensor has_turned(const Tensor& first, const Tensor& last, const Tensor& sum) {
  return (tg::sum(first * sum, -1) <= 0) | (tg::sum(last * sum, -1) <= 0);
}

// What a run of leapfrog steps has gathered. A point's weight is exp(−energy), relative to the
// start.
struct Stretch {
  Point choice;
  Tensor log_weight, momenta, steps, acceptances, has_turned, has_diverged;
};
TANGRAM_FIELDS(Stretch, choice, log_weight, momenta, steps, acceptances, has_turned, has_diverged);

inline Stretch empty_stretch(const Point& choice) {
  const Tensor no = tg::tensor(false);
  return {choice,
          tg::tensor(-kInfinity),
          tg::zeros_like(choice.position),
          tg::tensor<std::int64_t>(0),
          tg::zeros({}),
          no,
          no};
}

inline Tensor goes_on(const Stretch& stretch) {
  return ~(stretch.has_turned | stretch.has_diverged);
}

inline Tensor log_add(const Tensor& a, const Tensor& b) { return tg::logsumexp(tg::stack({a, b})); }

// A binary tree that is built leaf by leaf, without recursion. Row l of `firsts` and `sums` is for
// the unfinished subtree of 2^(l + 1) leaves.
struct Subtree {
  Stretch stretch;
  Phase end;
  Tensor firsts, sums;
};
TANGRAM_FIELDS(Subtree, stretch, end, firsts, sums);

struct Trajectory {
  Stretch stretch;
  Phase back, front;
  Tensor depth;
};
TANGRAM_FIELDS(Trajectory, stretch, back, front, depth);

class Transition {
 public:
  // `steps` has the length of a leapfrog step along each coordinate.
  Transition(const LogDensity& log_density, std::int64_t max_depth, Tensor steps)
      : log_density_(log_density), max_depth_(max_depth), steps_(std::move(steps)) {}

  Stretch from(const Point& point, const Tensor& key) const {
    const std::vector<Tensor> keys = tg::random::split(key);
    const Phase start{point, tg::random::normal(keys[0], point.position.shape())};
    Trajectory first{empty_stretch(point), start, start, tg::tensor<std::int64_t>(0)};
    first.stretch.log_weight = tg::zeros({});
    first.stretch.momenta = start.momentum;
    const Tensor energy = start.energy();
    return tg::while_loop(
               [&](const Trajectory& now) {
                 return goes_on(now.stretch) & (now.depth < max_depth_);
               },
               [&](const Trajectory& now) {
                 return doubled(now, energy, tg::random::fold_in(keys[1], now.depth));
               },
               first)
        .stretch;
  }

 private:
  Trajectory doubled(const Trajectory& old, const Tensor& energy, const Tensor& key) const {
    const std::vector<Tensor> keys = tg::random::split(key);
    const Tensor coins = tg::random::uniform(keys[0], {2});
    const Tensor is_forward = coins[0] < 0.5;
    const Tensor steps = tg::select(is_forward, steps_, -steps_);
    const Tensor rows = tg::zeros({max_depth_, steps_.size()});
    const Subtree tree = tg::while_loop(
        [&](const Subtree& now) {
          return goes_on(now.stretch) & (now.stretch.steps < (1 << old.depth));
        },
        [&](const Subtree& now) { return with_leaf(now, steps, energy, keys[1]); },
        Subtree{empty_stretch(old.stretch.choice), either(is_forward, old.front, old.back), rows,
                rows});

    // The new half is favoured, which moves the chain further than a fair choice would.
    const Stretch& half = tree.stretch;
    const Tensor moves =
        goes_on(half) & (tg::log(coins[1]) < half.log_weight - old.stretch.log_weight);
    const Phase back = either(is_forward, old.back, tree.end);
    const Phase front = either(is_forward, tree.end, old.front);
    const Tensor momenta = old.stretch.momenta + half.momenta;
    const Stretch whole{
        .choice = either(moves, half.choice, old.stretch.choice),
        .log_weight = log_add(old.stretch.log_weight, half.log_weight),
        .momenta = momenta,
        .steps = old.stretch.steps + half.steps,
        .acceptances = old.stretch.acceptances + half.acceptances,
        .has_turned = half.has_turned | has_turned(back.momentum, front.momentum, momenta),
        .has_diverged = half.has_diverged};
    return {whole, back, front, old.depth + 1};
  }

  Subtree with_leaf(const Subtree& tree, const Tensor& steps, const Tensor& energy,
                    const Tensor& key) const {
    const Stretch& old = tree.stretch;
    const Phase leaf = leapfrog(log_density_, tree.end, steps);
    const Tensor fall = energy - leaf.energy();
    const Tensor has_diverged = ~tg::is_finite(fall) | (fall < -kDivergence);
    const Tensor log_weight = tg::select(has_diverged, -kInfinity, fall);

    const Tensor masks = (2 << tg::iota({max_depth_})) - 1;
    const Tensor starts = tg::expand_dims((old.steps & masks) == 0, 1);
    const Tensor ends = (old.steps & masks) == masks;
    const Tensor firsts = tg::select(starts, leaf.momentum, tree.firsts);
    const Tensor sums = tg::select(starts, 0, tree.sums) + leaf.momentum;

    const Tensor total = log_add(old.log_weight, log_weight);
    const Tensor coin = tg::random::uniform(tg::random::fold_in(key, old.steps), {});
    const Stretch stretch{
        .choice = either(coin < tg::exp(log_weight - total), leaf.point, old.choice),
        .log_weight = total,
        .momenta = old.momenta + leaf.momentum,
        .steps = old.steps + 1,
        .acceptances = old.acceptances + tg::exp(tg::minimum(log_weight, 0)),
        .has_turned = tg::any(ends & has_turned(firsts, leaf.momentum, sums)),
        .has_diverged = has_diverged};
    return {stretch, leaf, firsts, sums};
  }

  const LogDensity& log_density_;
  std::int64_t max_depth_;
  Tensor steps_;
};

// What a chain learns within one window of its warm-up.
struct Tuning {
  static Tuning starting_from(const Tensor& log_step, const Tensor& scales) {
    const Tensor none = tg::zeros_like(scales);
    return {log_step, scales, tg::zeros({}), log_step, tg::zeros({}), log_step, none, none};
  }

  // Nesterov's dual averaging, with Hoffman and Gelman's constants, and Welford's moments.
  Tuning after(const Tensor& position, const Tensor& shortfall) const {
    Tuning next = *this;
    next.count = count + 1;
    next.mean_shortfall += (shortfall - mean_shortfall) / (next.count + 10);
    next.log_step =
        first_log_step + std::numbers::ln10 - 20 * tg::sqrt(next.count) * next.mean_shortfall;
    next.mean_log_step += (next.log_step - mean_log_step) * tg::pow(next.count, -0.75);
    next.mean += (position - mean) / next.count;
    next.squares += (position - mean) * (position - next.mean);
    return next;
  }

  // The deviations so far. Those of a short window are drawn a little towards 0.03.
  Tensor deviations() const { return tg::sqrt((squares + 5e-3) / (count + 4)); }

  Tensor log_step, scales;
  Tensor count, first_log_step, mean_shortfall, mean_log_step, mean, squares;
};
TANGRAM_FIELDS(Tuning, log_step, scales, count, first_log_step, mean_shortfall, mean_log_step, mean,
               squares);

struct Window {
  std::int64_t length;
  bool sets_scales;
};

// The first finds the posterior's bulk, and the last tunes the step. Those between double in
// length.
inline std::vector<Window> windows_of(std::int64_t warmup) {
  const std::int64_t edge = std::min<std::int64_t>(75, warmup / 5);
  if (edge < 10) return {{warmup, false}};
  std::vector<Window> windows = {{edge, false}};
  for (std::int64_t left = warmup - 2 * edge, length = 25; left > 0; length *= 2) {
    windows.push_back({left < 3 * length ? left : length, true});
    left -= windows.back().length;
  }
  windows.push_back({edge, false});
  return windows;
}

struct Chain {
  Point point;
  Tuning tuning;
  Tensor key;
  Tensor steps, has_diverged;  // Of the last transition.
};
TANGRAM_FIELDS(Chain, point, tuning, key, steps, has_diverged);

}  // namespace detail

// `starts` has a row for each chain.
inline Draws sample(const LogDensity& log_density, const Tensor& starts, const Tensor& key,
                    const Options& options = {}) {
  using detail::Chain;
  using detail::Tuning;
  const auto begin = [&](const Tensor& position, const Tensor& index) {
    const detail::Point point = detail::point_at(log_density, position);
    tg::check(tg::is_finite(point.log_density) & tg::is_finite(point.gradient),
              "the log-density and its gradient have to be finite where a chain starts");
    return Chain{point, Tuning::starting_from(tg::zeros({}), tg::ones_like(position)),
                 tg::random::fold_in(key, index), tg::tensor<std::int64_t>(0), tg::tensor(false)};
  };
  const auto advance = [&](const Chain& chain, const Tensor& is_warming) {
    const std::vector<Tensor> keys = tg::random::split(chain.key);
    const Tuning& tuning = chain.tuning;
    const detail::Stretch stretch =
        detail::Transition(log_density, options.max_depth, tg::exp(tuning.log_step) * tuning.scales)
            .from(chain.point, keys[0]);
    const Tuning tuned = tuning.after(
        stretch.choice.position, options.target_acceptance - stretch.acceptances / stretch.steps);
    return Chain{stretch.choice, detail::either(is_warming, tuned, tuning), keys[1], stretch.steps,
                 stretch.has_diverged};
  };
  const auto advance_all = tg::jit(tg::vmap(advance, {.in_axes = {0, tg::unmapped}}));
  const auto end_window = tg::jit(tg::vmap(
      [](const Tuning& tuning, const Tensor& sets_scales) {
        return Tuning::starting_from(tuning.mean_log_step,
                                     tg::select(sets_scales, tuning.deviations(), tuning.scales));
      },
      {.in_axes = {0, tg::unmapped}}));

  Chain chains = tg::jit(tg::vmap(begin))(starts, tg::iota({starts.extent(0)}));
  std::int64_t done = 0;
  for (const detail::Window& window : detail::windows_of(options.warmup)) {
    for (std::int64_t i = 0; i < window.length; ++i) {
      chains = advance_all(chains, tg::tensor(true));
      options.on_progress(++done);
    }
    chains.tuning = end_window(chains.tuning, tg::tensor(window.sets_scales));
  }

  Draws draws;
  std::vector<double> positions;
  for (std::int64_t i = 0; i < options.draws; ++i) {
    chains = advance_all(chains, tg::tensor(false));
    for (const double x : chains.point.position.data<double>()) positions.push_back(x);
    for (const std::int64_t steps : chains.steps.data<std::int64_t>()) draws.gradients += steps;
    draws.divergences += std::ranges::count(chains.has_diverged.data<bool>(), true);
    options.on_progress(++done);
  }
  draws.positions = tg::tensor(positions, {options.draws, starts.extent(0), starts.extent(1)});
  return draws;
}

struct Summary {
  Tensor mean, variance;
  Tensor standard_error;  // Of the mean.
  Tensor r_hat;           // Near 1 if the halves of all chains agree.
};
TANGRAM_FIELDS(Summary, mean, variance, standard_error, r_hat);

// Of values[draw, chain, quantity], with a multiple of ten draws. The standard error comes from the
// means of each chain's tenths, which are nearly independent.
inline Summary summarize(const Tensor& values) {
  const auto means_of = [&](std::int64_t parts) {
    return tg::flatten(tg::mean(tg::split_axis(values, 0, {parts, -1}), 1), 0, 1);
  };
  const Tensor tenths = means_of(10);
  const Tensor within = tg::mean(tg::variance(tg::split_axis(values, 0, {2, -1}), 1), {0, 1});
  return {tg::mean(values, {0, 1}), tg::variance(values, {0, 1}, {.correction = 1}),
          tg::sqrt(tg::variance(tenths, 0, {.correction = 1}) / tenths.extent(0)),
          tg::sqrt(1 + tg::variance(means_of(2), 0, {.correction = 1}) / within)};
}

}  // namespace nuts

#endif  // EXAMPLES_NUTS_H_
