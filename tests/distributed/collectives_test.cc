// On any number of ranks. Each can make every rank's inputs, and so works out alone, with plain
// ops, what the job has to give.

#include <tangram/distributed.h>

#include <cstdlib>
#include <functional>
#include <limits>
#include <numbers>
#include <string>

#include "tests/support/support.h"

namespace {

namespace dist = tangram::distributed;
using dist::Reduction;
using tg::DType;
using tg::Range;
using tg::Tensor;
using X = const Tensor&;

int64_t ranks() { return dist::size(); }

// With a row for each rank.
Tensor everyones(tg::Shape shape, uint64_t seed, DType dtype = DType::f64) {
  shape.insert(shape.begin(), ranks());
  return uniform(shape, -1, 1, seed, dtype);
}
Tensor mine(X all) { return all[dist::rank()]; }
Tensor for_each_rank(X x) { return tg::stack(std::vector(ranks(), x)); }

TEST(Ranks, AreThoseThatTheLauncherStarted) {
  const char* const expected = std::getenv("EXPECTED_RANKS");  // NOLINT(concurrency-mt-unsafe)
  EXPECT_EQ(dist::size(), expected ? std::stoi(expected) : 1);
  const Tensor all = compiled([] { return dist::all_gather(dist::this_rank()); })();
  EXPECT_TRUE(close(all, convert(tg::arange(ranks()), DType::i32)));
}

struct Case {
  std::string name;
  std::function<Tensor(X)> on_a_rank;  // Of a tensor [4, 8].
  std::function<Tensor(X)> on_all;     // Of and to tensors with a row for each rank.
};

Tensor halos(X all, bool periodic) {
  const Tensor zero = zeros_like(all[Range{0, 1}]);
  const Tensor before = tg::concatenate({periodic ? all[Range{-1}] : zero, all[Range{0, -1}]});
  const Tensor after = tg::concatenate({all[Range{1}], periodic ? all[Range{0, 1}] : zero});
  return tg::concatenate(
      {before[{tg::ellipsis, Range{-2}}], all, after[{tg::ellipsis, Range{0, 2}}]}, 2);
}

std::vector<Case> cases() {
  return {
      {"Sum", [](X x) { return dist::all_reduce(x); },
       [](X a) { return for_each_rank(sum(a, 0)); }},
      {"Mean", [](X x) { return dist::all_reduce(x, Reduction::mean); },
       [](X a) { return for_each_rank(mean(a, 0)); }},
      {"Max", [](X x) { return dist::all_reduce(x, Reduction::max); },
       [](X a) { return for_each_rank(max(a, 0)); }},
      {"Min", [](X x) { return dist::all_reduce(x, Reduction::min); },
       [](X a) { return for_each_rank(min(a, 0)); }},
      {"Broadcast", [](X x) { return dist::broadcast(x, dist::size() - 1); },
       [](X a) { return for_each_rank(a[-1]); }},
      {"AllGather", [](X x) { return dist::all_gather(x, 1); },
       [](X a) { return for_each_rank(tg::concatenate(unstack(a), 1)); }},
      {"ReduceScatter", [](X x) { return dist::reduce_scatter(x, 1); },
       [](X a) { return transpose(reshape(sum(a, 0), {4, ranks(), -1}), {1, 0, 2}); }},
      {"AllToAll", [](X x) { return dist::all_to_all(x, 0, 1); },
       [](X a) { return reshape(tg::concatenate(unstack(a), 1), {ranks(), -1, 8 * ranks()}); }},
      {"Halo", [](X x) { return dist::with_halo(x, {.axis = 1, .width = 2}); },
       [](X a) { return halos(a, false); }},
      {"PeriodicHalo", [](X x) { return dist::with_halo(x, {-1, 2, true}); },
       [](X a) { return halos(a, true); }},
  };
}

class EachCollective : public testing::TestWithParam<Case> {
 protected:
  static Tensor linear(X x) { return GetParam().on_a_rank(dist::local(x)); }
  static Tensor weights() {
    return uniform(GetParam().on_all(everyones({4, 8}, 1)).shape(), -1, 1, 9);
  }

  // One number, which curves in everything.
  static Tensor loss(X x, X w) {
    return dist::all_reduce(sum(sin(w * linear(exp(dist::local(x))))));
  }
  static Tensor whole_loss(X all) { return sum(sin(weights() * GetParam().on_all(exp(all)))); }

  Tensor x_ = everyones({4, 8}, 1);
  Tensor v_ = everyones({4, 8}, 2);
  Tensor w_ = weights();
};

TEST_P(EachCollective, GivesItsValueAndPassesTheDotTest) {
  const auto both_ways = [](X x, X v, X u) {
    const auto own = [](X y) { return dist::local(linear(y)); };
    const auto [y, dy] = tg::jvp(own, x, v);
    const Tensor dx = tg::vjp(own, x).second(u);
    return std::tuple(y, dist::all_reduce(sum(dy * u)), dist::all_reduce(sum(dx * v)));
  };
  const Tensor expected = mine(GetParam().on_all(x_));
  const auto [y, forward, reverse] = compiled(both_ways)(mine(x_), mine(v_), mine(w_));
  EXPECT_TRUE(close_in_norm(y, expected));
  EXPECT_NEAR(forward.item(), reverse.item(), 1e-12);
  EXPECT_TRUE(close_in_norm(GetParam().on_a_rank(mine(x_)), expected));
}

TEST_P(EachCollective, MatchesFiniteDifferencesAtTwoOrders) {
  const auto f = [&](X x) { return loss(x, mine(w_)); };
  const auto first = compiled(tg::value_and_grad(f));
  const auto second = compiled([&](X x, X v) {
    const auto slope_along = [&](X y) { return dist::all_reduce(sum(tg::grad(f)(y) * v)); };
    return std::tuple(tg::jvp(f, x, v).second, tg::hvp(f, x, v), tg::grad(slope_along)(x));
  });
  const double h = 1e-6;
  const auto [above, slope_above] = first(mine(x_ + h * v_));
  const auto [below, slope_below] = first(mine(x_ - h * v_));
  const Tensor slope = first(mine(x_)).second;
  const auto [change, forward_curve, reverse_curve] = second(mine(x_), mine(v_));
  EXPECT_NEAR(change.item(), ((above - below) / (2 * h)).item(), 1e-6);
  EXPECT_NEAR(change.item(), dist::all_reduce(sum(slope * mine(v_))).item(), 1e-11);
  // Under a broadcast or a maximum a rank's own may be all zeros, so all are held together.
  const Tensor curve = dist::all_gather((slope_above - slope_below) / (2 * h));
  EXPECT_TRUE(close_in_norm(dist::all_gather(forward_curve), curve, 1e-7));
  EXPECT_TRUE(close_in_norm(dist::all_gather(reverse_curve), curve, 1e-7));
  EXPECT_TRUE(close_in_norm(dist::all_gather(slope), reshape(tg::grad(whole_loss)(x_), {-1, 8})));
}

TEST_P(EachCollective, IsBatched) {
  const Tensor y =
      compiled(tg::vmap(GetParam().on_a_rank))(tg::stack({mine(x_), mine(v_), mine(x_)}));
  EXPECT_TRUE(close_in_norm(y[1], mine(GetParam().on_all(v_))));
}

INSTANTIATE_TEST_SUITE_P(, EachCollective, testing::ValuesIn(cases()),
                         [](const auto& info) { return info.param.name; });

TEST(Collectives, TakeEveryElementType) {
  for (const DType dtype : {DType::i8, DType::u16, DType::i32, DType::u64, DType::f16, DType::bf16,
                            DType::f32, DType::c64, DType::c128}) {
    SCOPED_TRACE(name_of(dtype));
    const Tensor all = convert(floor(uniform({ranks(), 4}, 0, 9, 3)), dtype);
    const auto [total, part, gathered] = compiled([](X x) {
      return std::tuple(dist::all_reduce(x), dist::reduce_scatter(x), dist::all_gather(x));
    })(mine(all));
    const Tensor expected = convert(sum(all, 0), dtype);
    EXPECT_TRUE(close(total, expected));
    EXPECT_TRUE(close(part, mine(reshape(expected, {ranks(), -1}))));
    EXPECT_TRUE(close(gathered, flatten(all)));
    if (is_complex(dtype)) continue;
    EXPECT_TRUE(close(dist::all_reduce(mine(all), Reduction::max), max(all, 0)));
    EXPECT_TRUE(close(dist::all_reduce(mine(all), Reduction::min), min(all, 0)));
  }
  const Tensor is_first = tg::tensor(dist::rank() == 0);
  EXPECT_EQ(dist::all_reduce(is_first).item(), 1);
  EXPECT_EQ(dist::all_reduce(is_first, Reduction::max).item(), 1);
  EXPECT_EQ(dist::all_reduce(is_first, Reduction::min).item(), ranks() == 1);
  EXPECT_EQ(dist::all_gather(tg::zeros({0, 2})).shape(), (tg::Shape{0, 2}));
}

TEST(Collectives, AMaximumKeepsNaNAndSharesTies) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const Tensor x = tg::tensor(dist::rank() == ranks() - 1 ? -nan : 1.);
  EXPECT_TRUE(std::isnan(dist::all_reduce(x, Reduction::max).item()));
  EXPECT_TRUE(std::isnan(dist::all_reduce(x, Reduction::min).item()));
  const auto largest = [](X y) { return dist::all_reduce(dist::local(y), Reduction::max); };
  EXPECT_EQ(tg::grad(largest)(tg::tensor(2.)).item(), 1. / ranks());
}

TEST(Collectives, ABroadcastDiscardsWhatOtherRanksPass) {
  const auto f = [](X w, X x) { return dist::broadcast(sqrt(dist::replicated(w) * x)); };
  EXPECT_EQ(tg::grad(f)(tg::tensor(4.), tg::tensor(dist::rank() == 0 ? 1. : 0.)).item(), 0.25);
}

TEST(Collectives, AHaloFollowsAGrid) {
  const int64_t columns = std::min<int64_t>(ranks(), 2);
  const int64_t rows = ranks() / columns;
  const Tensor field = uniform({2 * rows, 3 * columns}, 1, 2, 4);
  const int64_t top = dist::rank() / columns * 2;
  const int64_t left = dist::rank() % columns * 3;
  const Tensor framed = compiled([&](X x) {
    return dist::with_halo(dist::with_halo(x, {.axis = 0, .grid = {rows, columns}}),
                           {.axis = 1, .grid = {rows, columns}});
  })(field[{Range{top, top + 2}, Range{left, left + 3}}]);
  EXPECT_TRUE(
      close(framed, pad(field, {{1, 1}, {1, 1}})[{Range{top, top + 4}, Range{left, left + 5}}]));
}

// ---- Replicated parameters

// The sum of the ranks' losses, and a penalty that counts once.
Tensor model(X w, X x, const std::function<Tensor(X)>& total) {
  return total(sum(tanh(matmul(x, w)))) + sum(w * w * w);
}

TEST(Replicated, GetsTheWholeGradientAndHessian) {
  const Tensor data = everyones({5, 3}, 5);
  const Tensor w = uniform({3}, -1, 1, 6);
  const auto shared = [&](X own) {
    return model(dist::replicated(own), mine(data), [](X l) { return dist::all_reduce(l); });
  };
  const auto whole = [&](X own) { return model(own, data, [](X l) { return l; }); };
  EXPECT_TRUE(close_in_norm(tg::grad(shared)(w), tg::grad(whole)(w)));
  EXPECT_TRUE(close_in_norm(tg::vjp(shared, w).second(tg::tensor(1.)), tg::grad(whole)(w)));
  EXPECT_TRUE(close_in_norm(compiled(tg::hessian(shared))(w), tg::hessian(whole)(w)));
  EXPECT_TRUE(close_in_norm(compiled(tg::jacrev(tg::jacrev(tg::grad(shared))))(w),
                            tg::jacfwd(tg::hessian(whole))(w)));
}

TEST(Replicated, StaysRightWhereTheRanksTraceOtherNumbers) {
  const auto f = [](X w) {
    return dist::all_reduce(dist::all_reduce(square(dist::replicated(w))) * (dist::rank() + 1));
  };
  EXPECT_EQ(compiled(tg::grad(f))(tg::tensor(1.)).item(), ranks() * ranks() * (ranks() + 1));
}

TEST(Replicated, FeedsLocalResults) {
  const auto f = [](X w) { return dist::replicated(w) + dist::local(tg::tensor(1.)); };
  const Tensor total = tg::vjp(f, tg::tensor(1.)).second(tg::tensor(dist::rank() + 1.));
  EXPECT_EQ(2 * total.item(), ranks() * (ranks() + 1));
}

TEST(Replicated, TakesLimitsAtKinksThatOneRankMeets) {
  const Tensor offsets = convert(tg::arange(ranks()), DType::f64);
  const auto softplus = [](X z) { return sum(maximum(z, 0) + log1p(exp(-abs(z)))); };
  const auto f = [&](X w) {
    return dist::all_reduce(softplus(dist::replicated(w) + mine(offsets)));
  };
  const Tensor p = 1 / (1 + exp(-offsets));
  EXPECT_TRUE(close(compiled(tg::hessian(f))(tg::tensor(0.)), sum(p * (1 - p)), 1e-8));
}

TEST(ShardMap, IsTheFunctionOfTheWholeTensors) {
  const Tensor x = uniform({8, 3}, -1, 1, 7);
  const Tensor w = uniform({3, 2}, -1, 1, 8);
  const auto layer = [](X rows, X weights) { return tanh(matmul(rows, weights)); };
  const auto split = dist::shard_map(layer, {.in_axes = {0, dist::whole}});
  const auto slopes = [&](const auto& f) {
    return compiled(tg::grad<0, 1>([&](X a, X b) { return sum(sin(cumsum(f(a, b), 0))); }))(x, w);
  };
  const auto [dx, dw] = slopes(split);
  const auto [expected_dx, expected_dw] = slopes(layer);
  EXPECT_TRUE(close_in_norm(split(x, w), layer(x, w)));
  EXPECT_TRUE(close_in_norm(dx, expected_dx));
  EXPECT_TRUE(close_in_norm(dw, expected_dw));
  const auto total = [](X rows) { return dist::all_reduce(sum(rows)); };
  EXPECT_TRUE(close_in_norm(dist::shard_map(total, {.out_axis = dist::whole})(x), sum(x)));
}

// ---- Loops and branches

// `diffuse` gives a field's neighbours, and `total` sums over all of it.
template <typename Neighbours, typename Total>
Tensor simulate(X start, X rate, Neighbours neighbours, Total total) {
  const auto step = [&](X u) {
    const Tensor wide = neighbours(u);
    return u + rate * sin(wide[Range{2}] + wide[Range{0, -2}] - 2 * u) + 0.01 * total(rate * start);
  };
  Tensor u = tg::for_loop(0, 5, [&](X, X own) { return step(own); }, start, {.checkpoint = true});
  u = tg::while_loop([&](X own) { return total(own * own) < 9; },
                     [&](X own) { return 1.2 * step(own); }, u);
  u = tg::cond(total(u) > 0, [&] { return step(u); }, [&] { return step(-u); });
  return total(cos(tg::checkpoint(step)(u)));
}

TEST(Control, DerivativesPassThroughLoopsAndBranches) {
  const Tensor field = uniform({8}, -1, 1, 10);
  const Tensor direction = uniform({8}, -1, 1, 11);
  const Tensor rate = tg::tensor(0.2);
  const auto part = [](X all) { return mine(reshape(all, {ranks(), -1})); };
  const auto split = [](X u, X r) {
    return simulate(
        dist::local(u), dist::replicated(r), [](X x) { return dist::with_halo(x); },
        [](X x) { return dist::all_reduce(sum(x)); });
  };
  const auto whole = [](X u, X r) {
    return simulate(u, r, [](X x) { return pad(x, {{1, 1}}); }, [](X x) { return sum(x); });
  };
  const auto derivatives = [](const auto& f) {
    return [f](X u, X r, X v) {
      const auto [du, dr] = tg::grad<0, 1>(f)(u, r);
      return std::tuple(du, dr, tg::hvp([&](X own) { return f(own, r); }, u, v));
    };
  };
  const auto [du, dr, curve] = compiled(derivatives(split))(part(field), rate, part(direction));
  const auto [whole_du, whole_dr, whole_curve] =
      tg::jit(derivatives(whole), {.target = tg::Target::reference})(field, rate, direction);
  EXPECT_TRUE(close_in_norm(dist::all_gather(du), whole_du, 1e-11));
  EXPECT_TRUE(close(dr, whole_dr, 1e-11));
  EXPECT_TRUE(close_in_norm(dist::all_gather(curve), whole_curve, 1e-11));
}

TEST(Control, RanksOfOtherSizesStayInStep) {
  const auto size_of_rank = [](int64_t rank) { return rank == 0 ? 2 : 20'000; };
  const auto f = [](X w, X x) {
    using State = std::pair<Tensor, Tensor>;
    const auto step = [&](const State& s) {
      return State{s.first + 1, s.second * dist::all_reduce(mean(sin(s.second)), Reduction::mean)};
    };
    const State start{dist::replicated(tg::tensor(0)), dist::replicated(w) * dist::local(x)};
    const State end = tg::while_loop([](const State& s) { return s.first < 150; }, step, start);
    return dist::all_reduce(mean(end.second), Reduction::mean);
  };
  // Every element follows u -> u·sin(u), whose slope at its fixed point π/2 is 1.
  const Tensor w = tg::tensor(std::numbers::pi / 2);
  EXPECT_NEAR(tg::grad(f)(w, tg::ones({size_of_rank(dist::rank())})).item(), 1, 1e-6);
}

// If a pass dropped, merged or moved one on a rank, the next would pair up with the wrong one.
TEST(Order, HoldsWhereTheRanksUseOtherResults) {
  const bool is_first = dist::rank() == 0;
  const Tensor y = compiled([&](X x) {
    const Tensor a = dist::all_gather(x + (is_first ? 1 : 2));
    const Tensor b = dist::all_gather(x + 2);
    const Tensor c = tg::for_loop(
        0, 3, [&](X, X own) { return own + dist::all_reduce(is_first ? x + 1 : own * 0); }, x);
    const Tensor d = dist::broadcast(x + 5);
    return is_first ? d + c + sum(b) : sum(a) + d;
  })(tg::tensor(0.));
  EXPECT_EQ(y.item(), is_first ? 8 + 2 * ranks() : 4 + 2 * ranks());
}

TEST(Order, ADiscardedBadIndexOnOneRankStopsNone) {
  const Tensor y = compiled([](X table, X index) {
    const auto step = [&](X, X own) {
      return own + dist::all_reduce(select(index < 3, table[index], 0.));
    };
    return tg::for_loop(0, 2, step, tg::tensor(0.));
  })(tg::ones({3}), tg::tensor(dist::rank() == 0 ? 7 : 1));
  EXPECT_EQ(y.item(), 2 * (ranks() - 1));
}

}  // namespace
