// An index out of range is an error, unless what it gives is discarded.

#include <cmath>
#include <functional>

#include "tests/support/support.h"

namespace {

using testing::HasSubstr;
using tg::Range;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;

Tensor three() { return tensor({1., 2., 3.}); }

// Both targets have to refuse `f` of `args`, with `words` in the message.
template <typename F, typename... Args>
void expect_refused(const std::string& words, const F& f, const Args&... args) {
  for (const tg::Target target : {compiled_target(), tg::Target::reference})
    EXPECT_REFUSED(tg::jit(f, {.target = target})(args...), words);
}

TEST(IndexErrors, NameTheIndexTheExtentAndTheLine) {
  const int line = __LINE__ + 1;
  const std::string message = error_of([] { return three()[tensor({1, 2, 3})]; });
  EXPECT_THAT(message, HasSubstr("index_errors_test.cc:" + std::to_string(line)));
  EXPECT_THAT(message, HasSubstr("operator[] is out of range on axis 0, of size 3: it needs an "
                                 "index from -3 to 2, not 3"));
  const auto read = [](X x, X i) { return x[i]; };
  expect_refused("not -4", read, three(), tensor({0, -4}));
  expect_refused("not 200", read, three(), tensor<uint8_t>({200}));
  expect_refused("not -9223372036854775808", read, three(), tensor(INT64_MIN));
  expect_refused("of size 0: it has the index 0", read, tg::zeros({0}), tensor({0}));
  EXPECT_TRUE(close(on_both_targets(read, three(), tensor({-3, 2})), tensor({1., 3.})));
}

TEST(IndexErrors, ComeFromEveryReadAndWrite) {
  const Tensor m = tg::ones({2, 3});
  const auto refuses = [&](const std::string& words, auto f) {
    expect_refused(words, f, m, tensor(3));
  };
  refuses("take is out of range on axis 1, of size 3", [](X x, X i) { return tg::take(x, i, 1); });
  refuses("take_along_axis is out of range on axis 1",
          [](X x, X i) { return tg::take_along_axis(x, tg::broadcast_to(i, {2, 1}), 1); });
  refuses("scatter is out of range on axis 1, of size 3: it needs an index from -3 to 2, not 3",
          [](X x, X i) { return tg::scatter(x, {Range{}, tg::stack({0, i})}, 5); });
  refuses("not -4", [](X x, X i) {
    return tg::scatter(x, {0, tg::stack({i - 7, 1})}, 5, {tg::Combine::mul});
  });
  refuses(
      "dynamic_slice of length 2 is out of range on axis 1, of size 3: it needs an index from 0 to "
      "1, not 2",
      [](X x, X i) { return tg::dynamic_slice(x, {0, i - 1}, {1, 2}); });
  refuses("from 0 to 1, not -3",
          [](X x, X i) { return tg::dynamic_update_slice(x, tg::zeros({1, 3}), {-i, 0}); });
  refuses("one_hot is out of range among 3 classes", [](X, X i) { return tg::one_hot(i, 3); });
  EXPECT_REFUSED(tg::scatter(tg::zeros({0}), tensor({0}), 1), "out of range on axis 0, of size 0");
}

TEST(IndexErrors, StayInDerivativesThatNeedNoValue) {
  const auto read = [](X x, X i) { return tg::sum(x[i]); };
  const auto write = [](X x, X i) { return tg::sum(tg::scatter(x, i, 0)); };
  const Tensor i = tensor({0, 3});
  expect_refused("not 3", tg::grad(read), three(), i);
  expect_refused("not 3", tg::grad(write), three(), i);
  expect_refused("not 3", tg::jacfwd(read), three(), i);
  expect_refused("not 3", tg::hessian([&](X x, X j) { return read(x * x, j); }), three(), i);
  expect_refused("not 3", tg::vmap(tg::grad(read), {.in_axes = {tg::unmapped, 0}}), three(), i);
}

TEST(IndexErrors, EndLoops) {
  const auto total = [](X x) {
    return tg::for_loop(0, 3, [&](X i, X sum) { return sum + x[i + 1]; }, tg::zeros({}));
  };
  expect_refused("not 3", total, three());
  expect_refused("not 3", tg::grad(total), three());
  const auto looked_up = [](X x, X indices) {
    return tg::fold([&](X sum, X i) { return sum * x[i]; }, tg::ones({}), indices);
  };
  EXPECT_EQ(on_both_targets(looked_up, three(), tensor({2, -2})).item(), 6);
  expect_refused("not 3", looked_up, three(), tensor({2, 3, 0}));
  expect_refused("not 3", tg::grad(looked_up), three(), tensor({2, 3, 0}));
  // Clamped, this search would never end.
  const auto search = [](X x) {
    return tg::while_loop([&](X i) { return x[i] != 0; }, [](X i) { return i + 1; }, tensor(0));
  };
  expect_refused("not 3", search, three());
  const auto careful = [](X x, X limit) {
    return tg::while_loop([&](X i) { return tg::select(i < limit, x[i], 0) != 0; },
                          [](X i) { return i + 1; }, tensor(0));
  };
  EXPECT_EQ(on_both_targets(careful, three(), tensor(3)).item(), 3);
  expect_refused("not 3", careful, three(), tensor(INT32_MAX));
}

// `f(x, i, n)` discards what the indices from `n` on give. Of these, only the last is out of range.
template <typename F>
void expect_discarded(const F& f, double value, X slope) {
  const Tensor i = tensor({2, 0, 3});
  EXPECT_TRUE(close(on_both_targets(f, three(), i, tensor(3)), tensor(value)));
  EXPECT_TRUE(close(on_both_targets(tg::grad(f), three(), i, tensor(3)), slope));
  expect_refused("not 3", f, three(), i, tensor(4));
  expect_refused("not 3", tg::grad(f), three(), i, tensor(4));
}

TEST(Discarded, ByASelect) {
  expect_discarded([](X x, X i, X n) { return tg::sum(tg::select(i < n, tg::square(x[i]), 0)); },
                   10, tensor({2., 0., 6.}));
}

TEST(Discarded, ThroughASecondReadAndViews) {
  const auto f = [](X x, X i, X n) {
    const Tensor twice = tg::stack({x[tensor({0, 1, 2})[i]], x[i]});
    return tg::sum(tg::select(i < n, tg::sum(tg::reverse(tg::transpose(twice), 1), 1), 0));
  };
  expect_discarded(f, 8, tensor({2., 0., 2.}));
}

TEST(Discarded, AsRowsOfAProduct) {
  const auto f = [](X w, X i, X n) {
    const Tensor table = tensor({{1., 0., 0.}, {0., 1., 0.}, {1., 1., 1.}});
    return tg::sum(tg::select(i < n, tg::matmul(table[i], w), 0));
  };
  const Tensor i = tensor({2, 0, 3});
  EXPECT_EQ(on_both_targets(f, three(), i, tensor(3)).item(), 7);
  expect_refused("not 3", f, three(), i, tensor(4));
}

// A call fails just where a NaN in place of the bad row would reach its result.
TEST(Discarded, AsANanWouldBe) {
  const std::vector<std::function<Tensor(X)>> moves = {
      [](X v) { return tg::pad(v, {{1, -1, 1}, {-1, 1, 0}}); },
      [](X v) { return tg::reverse(v[{Range{.step = 2}, Range{1}}]); },
      [](X v) {
        return tg::concatenate({tg::ones({1, 2}), tg::reshape(tg::transpose(v), {4, 2})});
      },
      [](X v) { return tg::cumsum(v, 1) + tg::sum(v, 1, {.keep_dims = true}); },
      [](X v) { return tg::matmul(tg::ones({2, 2}), tg::transpose(v)); },
      [](X v) { return tg::einsum("ij,jk,kl->li", v, tg::ones({2, 2}), tg::ones({2, 2})); },
      [](X v) { return v[tensor({3, 2, 2, 0})]; },
      [](X v) {
        return tg::scatter(tg::zeros({4, 2}), tensor({1, 1, 3, 0}), v, {tg::Combine::add});
      },
  };
  const Tensor i = tensor({0, 1, 3, 2});
  for (size_t k = 0; k < moves.size(); ++k) {
    const Tensor spoilt =
        tg::flatten(moves[k](tg::select(tg::expand_dims(i < 3, 1), tg::ones({4, 2}), NAN)));
    const auto one_element = [&](X table, X place) {
      const Tensor all = tg::flatten(moves[k](table[i]));
      return tg::select(tg::iota(all.shape()) == place, all, 0);
    };
    const auto run = compiled(one_element);
    for (int64_t place = 0; place < spoilt.size(); ++place) {
      const std::string message = error_of([&] { return run(tg::ones({3, 2}), tensor(place)); });
      EXPECT_THAT(message, HasSubstr(std::isnan(spoilt.at({place})) ? "not 3" : "(no error)"))
          << "move " << k << ", element " << place;
    }
  }
}

TEST(Discarded, InsideALoop) {
  const auto f = [](X x, X i, X n) {
    const auto step = [&](X sum, X j) { return sum + tg::select(j < n, tg::square(x[j] + 1), 0); };
    return tg::fold(step, tg::zeros({}), i);
  };
  expect_discarded(f, 20, tensor({4., 0., 8.}));
}

TEST(Discarded, AsRowsThatEnterOrLeaveALoop) {
  const auto f = [](X x, X i, X n) {
    const auto read = [&](std::tuple<> none, X j) { return std::pair(none, x[j]); };
    const auto add = [&](X sum, const std::pair<Tensor, Tensor>& row) {
      return sum + tg::select(row.first < n, row.second, 0);
    };
    return tg::fold(add, tg::zeros({}), std::pair(i, tg::scan(read, std::tuple(), i).second));
  };
  const Tensor i = tensor({2, 0, 3});
  EXPECT_EQ(on_both_targets(f, three(), i, tensor(3)).item(), 4);
  expect_refused("not 3", f, three(), i, tensor(4));
}

TEST(Discarded, ByABranchThatIsNotTaken) {
  const auto inside = [](X x, X j, X n) {
    return tg::cond(j < n, [&] { return x[j]; }, [] { return tg::zeros({}); });
  };
  const auto before = [](X x, X j, X n) {
    const Tensor read = x[j];
    return tg::cond(
        j < n, [&] { return tg::sum(tg::stack({read, 0.})); }, [] { return tg::zeros({}); });
  };
  const auto over_all = [](auto f) {
    return [=](X x, X i, X n) { return tg::sum(tg::map([&](X j) { return f(x, j, n); }, i)); };
  };
  expect_discarded(over_all(inside), 4, tensor({1., 0., 1.}));
  EXPECT_EQ(on_both_targets(before, three(), tensor(3), tensor(3)).item(), 0);
  expect_refused("not 3", before, three(), tensor(3), tensor(4));
  EXPECT_EQ(on_both_targets(over_all(before), three(), tensor({2, 0, 3}), tensor(3)).item(), 4);
  expect_refused("not 3", over_all(before), three(), tensor({2, 0, 3}), tensor(4));
}

TEST(Discarded, WritesOfOneMemberOfABatch) {
  const auto f = [](X x, X i, X n) {
    const auto write = [&](X j) { return tg::select(j < n, tg::scatter(x, j, 0), x); };
    return tg::sum(tg::vmap(write)(i));
  };
  expect_discarded(f, 14, tensor({2., 3., 2.}));
}

TEST(Discarded, AsPadding) {
  const auto f = [](X x, X i, X n) {
    const Tensor kept = tg::dynamic_truncate(i + 9, 0, n - 1) - 9;
    return tg::sum(x[kept]) + tg::sum(tg::scatter(x, kept, 0));
  };
  expect_discarded(f, 6, tensor({1., 1., 1.}));
  const auto past_the_size = [](X x, X n) { return tg::dynamic_truncate(x, 0, n)[n]; };
  expect_refused("it has the index 2", past_the_size, three(), tensor(2));
}

TEST(IndexErrors, AreSavedWithAnySize) {
  const std::string path = scratch_file("read.mlir");
  tg::save(path, [](X x, X i) { return x[i]; }, tg::placeholder({"n"}), tensor(0));
  EXPECT_EQ(tg::load(path)(three(), tensor(2)).item(), 3);
  EXPECT_REFUSED(tg::load(path)(three(), tensor(3)), "from -3 to 2, not 3");
}

TEST(IndexErrors, CostNothingIfTheyCannotHappen) {
  const auto workspace = [](tg::OutOfRange mode) {
    const auto f = [=](X x) {
      const auto step = [&](X i, X sum) {
        return sum + tg::sin(sum) * tg::gather(x, i * 3 % 1000, {mode});
      };
      return tg::for_loop(0, 1000, step, tg::ones({}));
    };
    return compiled(tg::grad(f)).compile(tg::ones({1000})).workspace_bytes();
  };
  EXPECT_EQ(workspace(tg::OutOfRange::error), workspace(tg::OutOfRange::clamp));
}

}  // namespace
