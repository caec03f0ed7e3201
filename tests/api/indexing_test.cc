// The structure, indexing and sorting ops, on values worked out by hand.

#include <cmath>
#include <type_traits>

#include "tests/support/support.h"

namespace {

using tg::Combine;
using tg::DType;
using tg::OutOfRange;
using tg::Range;
using tg::Tensor;
using tg::tensor;

Tensor counting(const tg::Shape& shape) {
  return tg::reshape(tg::arange(tg::zeros(shape).size(), DType::i32), shape);
}

Tensor longs(std::initializer_list<int64_t> values, const tg::Shape& shape = {-1}) {
  return tensor(values, shape);
}

TEST(Making, RangesAndIdentities) {
  EXPECT_GIVES(tg::arange(3), longs({0, 1, 2}));
  EXPECT_GIVES(tg::arange(5, 0, -2), longs({5, 3, 1}));
  EXPECT_GIVES(tg::arange(0, 1, 0.25, DType::f32), tensor({0.f, 0.25f, 0.5f, 0.75f}));
  EXPECT_EQ(tg::arange(0, 1, 0.1).size(), 10);
  EXPECT_EQ(tg::arange(3, 1).size(), 0);
  EXPECT_GIVES(tg::linspace(0, 1, 5), tensor({0., 0.25, 0.5, 0.75, 1.}));
  EXPECT_GIVES(tg::linspace(2, 7, 1), tensor({2.}));
  EXPECT_EQ(tg::linspace(0.1, 0.7, 7).at({-1}), 0.7);
  EXPECT_GIVES(tg::eye(2, {.columns = 3, .offset = 1, .dtype = DType::i32}),
               tensor({{0, 1, 0}, {0, 0, 1}}));
  EXPECT_REFUSED(tg::arange(0, 1, 0), "in steps of 0");
  EXPECT_REFUSED(tg::linspace(0, 1, INT64_MIN), "a negative extent");
}

TEST(Structure, Diagonals) {
  const Tensor x = counting({3, 4});
  EXPECT_GIVES(tg::extract_diag(x), tensor({0, 5, 10}));
  EXPECT_GIVES(tg::extract_diag(x, {.offset = 2}), tensor({2, 7}));
  EXPECT_GIVES(tg::extract_diag(x, {.offset = 1, .row_axis = 1, .column_axis = 0}), tensor({4, 9}));
  EXPECT_EQ(tg::extract_diag(x, {.offset = -7}).size(), 0);
  EXPECT_GIVES(tg::extract_diag(counting({2, 3, 2}), {0, 0, 2}), tensor({{0, 7}, {2, 9}, {4, 11}}));
  EXPECT_GIVES(tg::trace(x, {-1}), tensor(13));
  EXPECT_GIVES(tg::embed_diag(tensor({7}), {1}), tensor({{0, 7}, {0, 0}}));
  EXPECT_GIVES(tg::embed_diag(tensor({7, 8}), {}, {2, 3}), tensor({{7, 0, 0}, {0, 8, 0}}));
  EXPECT_GIVES(tg::extract_diag(tg::embed_diag(x, {-1, 2, 0}), {-1, 2, 0}), x);
  EXPECT_REFUSED(tg::embed_diag(tensor({7, 8}), {}, {3, 3}), "2 elements the diagonal at offset 0");
  EXPECT_GIVES(tg::tril(counting({2, 3})), tensor({{0, 0, 0}, {3, 4, 0}}));
  EXPECT_GIVES(tg::triu(counting({2, 3}), 1), tensor({{0, 1, 2}, {0, 0, 5}}));
}

TEST(Structure, Rearranging) {
  const Tensor x = counting({2, 3});
  EXPECT_GIVES(tg::reverse(x), tensor({{5, 4, 3}, {2, 1, 0}}));
  EXPECT_GIVES(tg::roll(x, 1), tensor({{2, 0, 1}, {5, 3, 4}}));
  EXPECT_GIVES(tg::roll(x, -7, 0), tensor({{3, 4, 5}, {0, 1, 2}}));
  EXPECT_GIVES(tg::repeat(x[0], 2), tensor({0, 0, 1, 1, 2, 2}));
  EXPECT_GIVES(tg::tile(x[0], {2, 2}), tensor({{0, 1, 2, 0, 1, 2}, {0, 1, 2, 0, 1, 2}}));
  EXPECT_GIVES(tg::stack(tg::unstack(x), 1), tg::transpose(x));
  EXPECT_GIVES(tg::split(x, 3, 1)[2], tensor({{2}, {5}}));
  EXPECT_GIVES(tg::split_sizes(x, {1, -1}, -1)[1], tensor({{1, 2}, {4, 5}}));
  EXPECT_EQ(tg::flatten(counting({2, 3, 4}), 1).shape(), tg::Shape({2, 12}));
  EXPECT_EQ(tg::expand_dims(x, {0, -1}).shape(), tg::Shape({1, 2, 3, 1}));
  EXPECT_EQ(tg::squeeze(counting({1, 2, 1})).shape(), tg::Shape({2}));
  EXPECT_REFUSED(tg::squeeze(x, 1), "cannot drop axis 1, of size 3");
  EXPECT_REFUSED(tg::split(x, 2, 1), "size 3 into 2 equal parts");
  EXPECT_REFUSED(tg::split(tg::zeros({0}), INT64_MAX), "separate tensors; the limit is 2^20");
  EXPECT_REFUSED(tg::jit([] { return tg::unstack(tg::zeros({1L << 40})); })(),
                 "separate tensors; the limit is 2^20");
}

TEST(Subscripts, IntegersAndRanges) {
  const Tensor x = counting({3, 4});
  EXPECT_GIVES(x[-1], tensor({8, 9, 10, 11}));
  EXPECT_GIVES((x[{1, 2}]), tensor(6));
  EXPECT_GIVES((x[{tg::ellipsis, 1}]), tensor({1, 5, 9}));
  EXPECT_GIVES((x[{Range{1}, Range{.step = -2}}]), tensor({{7, 5}, {11, 9}}));
  EXPECT_GIVES((x[{0, Range{2, -9, -1}}]), tensor({2, 1, 0}));
  EXPECT_EQ((x[{Range{2, 1}, tg::new_axis}].shape()), tg::Shape({0, 1, 4}));
  EXPECT_REFUSED(x[3], "no index 3 on axis 0, of size 3");
  EXPECT_REFUSED((x[{0, 0, 0}]), "3 subscripts for 2 axes");
  EXPECT_REFUSED(x[Range{.step = 0}], "a step of 0");
  EXPECT_REFUSED(x[x > 2], "mask of bools");
  EXPECT_REFUSED(x[tensor(0.5)], "integer indices, not f64");
}

TEST(Subscripts, TensorsPlaceTheirAxesAsInNumPy) {
  const Tensor x = counting({2, 3, 4});
  const Tensor i = tensor({1, -1, 0, 0, 1});
  EXPECT_GIVES((x[{1, i, i}]), tensor({17, 23, 12, 12, 17}));
  EXPECT_EQ((x[{Range{}, i, 0}].shape()), tg::Shape({2, 5}));
  EXPECT_EQ((x[{0, Range{}, i}].shape()), tg::Shape({5, 3}));
  EXPECT_EQ((x[{Range{}, i, tg::ellipsis, i}].shape()), tg::Shape({5, 2}));
  EXPECT_GIVES((x[{tensor({{0}, {1}}), Range{1, 2}, tensor({3, 0})}]),
               tensor({7, 4, 19, 16}, {2, 2, 1}));
}

TEST(Indices, OutOfRangeClampOrDrop) {
  const Tensor x = tensor({1., 2., 3.});
  const Tensor i = longs({INT64_MIN, -4, -3, 2, 3, INT64_MAX});
  constexpr tg::GatherOptions kClamp{OutOfRange::clamp};
  constexpr tg::GatherOptions kDrop{OutOfRange::drop};
  EXPECT_GIVES(tg::gather(x, i, kClamp), tensor({1., 1., 1., 3., 3., 3.}));
  EXPECT_GIVES(tg::take(x, i, 0, kDrop), tensor({0., 0., 1., 3., 0., 0.}));
  EXPECT_GIVES(tg::gather(x, tensor({UINT64_MAX}), kClamp), tensor({3.}));
  EXPECT_GIVES(tg::scatter(x, i, 10, {Combine::add, OutOfRange::drop}), tensor({11., 2., 13.}));
  EXPECT_GIVES(tg::scatter(x, i, 10, {Combine::add, OutOfRange::clamp}), tensor({31., 2., 33.}));
  EXPECT_GIVES(tg::gather(tg::zeros({0}), i, kClamp), tg::zeros({6}));
  EXPECT_GIVES(tg::dynamic_slice(x, {tensor(7)}, {2}, kClamp), tensor({2., 3.}));
  EXPECT_GIVES(tg::dynamic_slice(x, {tensor(2)}, {2}, kDrop), tensor({0., 0.}));
  EXPECT_GIVES(tg::dynamic_update_slice(x, tensor({8., 9.}), {2}, kDrop), x);
  EXPECT_GIVES(tg::dynamic_update_slice(x, tensor({8., 9.}), {-5}, kClamp), tensor({8., 9., 3.}));
  EXPECT_REFUSED(tg::dynamic_slice(x, {0}, {4}), "a window of 4 elements into axis 0");
}

TEST(Indices, ATransposeKeepsItsMode) {
  const auto slope = [](OutOfRange mode) {
    return tg::grad([=](Tensor x) {
      return tg::sum(tg::take(x, tensor({-9, 1, 7, 8}), 0, {mode}));
    })(tg::zeros({3}));
  };
  EXPECT_GIVES(slope(OutOfRange::clamp), tensor({1., 1., 2.}));
  EXPECT_GIVES(slope(OutOfRange::drop), tensor({0., 1., 0.}));
}

TEST(Scatter, CombinesDuplicates) {
  const Tensor x = tensor({2, 2, 2});
  const Tensor i = tensor({2, 0, 2, 2});
  const Tensor updates = tensor({3, 4, 5, 1});
  EXPECT_GIVES(tg::scatter(x, i, updates), tensor({4, 2, 1}));
  EXPECT_GIVES(tg::scatter(x, i, updates, {Combine::add}), tensor({6, 2, 11}));
  EXPECT_GIVES(tg::scatter(x, i, updates, {Combine::mul}), tensor({8, 2, 30}));
  EXPECT_GIVES(tg::scatter(x, i, updates, {Combine::min}), tensor({2, 2, 1}));
  EXPECT_GIVES(tg::scatter(x, i, updates, {Combine::max}), tensor({4, 2, 5}));
  EXPECT_GIVES(tg::scatter(counting({2, 4}), {1, Range{3, 0, -2}}, tensor({8, 9})),
               tensor({{0, 1, 2, 3}, {4, 9, 6, 8}}));
  EXPECT_REFUSED(tg::scatter(x, i, x), "cannot broadcast its updates");
}

static_assert(!std::is_assignable_v<Tensor, Tensor>, "x[0] = y would do nothing");

TEST(Scatter, ManyReadsAndWritesShareOneBuffer) {
  const auto reads = [](Tensor x, Tensor at) {
    Tensor total = tensor(0.);
    for (int i = 0; i < 8; ++i) total += tg::square(x[at[i]]);
    return total;
  };
  const Tensor x = tg::linspace(0, 999, 1000);
  const Tensor at = tensor({1, 5, 1, 9, 2, 6, 5, 3});
  EXPECT_TRUE(close(on_both_targets(tg::grad(reads), x, at)[Range{0, 6}],
                    tensor({0., 4., 4., 6., 0., 20.})));
  // The checks of the indices take a few scalars, where a copy of `x` would take 8,000 bytes.
  EXPECT_LT(tg::jit(tg::grad(reads)).compile(x, at).workspace_bytes(), 2000);
}

TEST(Sorting, HasAVjpBesideItsPositions) {
  const auto [top, pull_back] =
      tg::vjp([](Tensor x) { return tg::top_k(x, 1); }, tensor({1., 3., 2.}));
  EXPECT_TRUE(close(pull_back(top), tensor({0., 3., 0.})));
}

TEST(Take, AlongAnAxisAndOneHot) {
  const Tensor x = counting({2, 3});
  EXPECT_GIVES(tg::take(x, tensor({2, 0}), 1), tensor({{2, 0}, {5, 3}}));
  EXPECT_GIVES(tg::take_along_axis(x, tensor({{2}, {-2}}), 1), tensor({{2}, {4}}));
  EXPECT_GIVES(tg::take_along_axis(x, tensor({{1, 0}}), 1), tensor({{1, 0}, {4, 3}}));
  EXPECT_GIVES(tg::one_hot(tensor({1, 2, -1}), 2, DType::i32, {OutOfRange::drop}),
               tensor({{0, 1}, {0, 0}, {0, 0}}));
  EXPECT_GIVES(tg::one_hot(tensor({1, 2, -1}), 2, DType::i32, {OutOfRange::clamp}),
               tensor({{0, 1}, {0, 1}, {1, 0}}));
}

TEST(Sorting, IsStableWithNanLastAndZerosEqual) {
  const Tensor x = tensor<double>({0., -NAN, 3., -0., -INFINITY, 3., NAN});
  EXPECT_GIVES(tg::argsort(x), longs({4, 0, 3, 2, 5, 1, 6}));
  EXPECT_GIVES(tg::argsort(x, {.descending = true}), longs({1, 6, 2, 5, 0, 3, 4}));
  EXPECT_GIVES(tg::top_k(x, 3, {.smallest = true}).second, longs({4, 0, 3}));
  EXPECT_GIVES(tg::sort(tensor({{3, 1}, {2, 4}}), {.axis = 0}), tensor({{2, 1}, {3, 4}}));
  EXPECT_GIVES(tg::argmax(x), tensor<int64_t>(1));
  EXPECT_GIVES(tg::argmin(tensor({{4, 1, 1}, {0, 0, 7}}), 1), longs({1, 0}));
  EXPECT_GIVES(tg::argmax(tensor({{4, 1, 1}, {0, 7, 7}})), tensor<int64_t>(4));
  EXPECT_REFUSED(tg::top_k(x, 8), "8 elements from an axis of size 7");
  EXPECT_REFUSED(tg::argmax(tg::zeros({0})), "an empty axis");
}

TEST(Cumulative, RunsInEitherDirection) {
  const Tensor x = tensor({{2, 1, 3}, {4, 5, -1}});
  EXPECT_GIVES(tg::cumsum(x), tensor({{2, 3, 6}, {4, 9, 8}}));
  EXPECT_GIVES(tg::cumprod(x, 0), tensor({{2, 1, 3}, {8, 5, -3}}));
  EXPECT_GIVES(tg::cummax(x), tensor({{2, 2, 3}, {4, 5, 5}}));
  EXPECT_GIVES(tg::cummin(x, 1, {.reverse = true}), tensor({{1, 1, 3}, {-1, -1, -1}}));
}

}  // namespace
