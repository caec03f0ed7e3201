#include <complex>
#include <numeric>

#include "tests/support/support.h"

namespace {

using tg::Layout;
using tg::Tensor;
using tg::tensor;

std::vector<double> counting(int count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

Tensor negated(Tensor x) { return -x; }

TEST(Layouts, AViewReadsAsItsStridesSay) {
  const std::vector<double> memory = counting(12);
  const std::vector<std::pair<Tensor, Tensor>> views = {
      {tg::view(memory, {4, 3}, Layout::column_major)[tg::Range{0, 2}],
       tensor({{0., 4., 8.}, {1., 5., 9.}})},
      {tg::view(std::span(memory).first(4), {2, -1}, Layout::column_major),
       tensor({{0., 2.}, {1., 3.}})},
      {tg::strided_view(memory, {2, 2}, {4, 2}, 5), tensor({{5., 7.}, {9., 11.}})},
      {tg::strided_view(memory, {2, 2}, {0, -3}, 4), tensor({{4., 1.}, {4., 1.}})},
  };
  const auto fast = tg::jit(negated);
  for (const auto& [view, expected] : views) {
    EXPECT_EQ(view.to_vector(), expected.to_vector());
    EXPECT_EQ(view.at({1, 0}), expected.at({1, 0}));
    EXPECT_TRUE(close(fast(view), -expected));
    EXPECT_TRUE(close(tg::jit([captured = view] { return captured + 1; })(), expected + 1));
    EXPECT_TRUE(close(tg::grad([](Tensor x) { return tg::sum(x * x); })(view), 2 * expected));
  }
}

TEST(Layouts, AViewStaysInsideItsMemory) {
  const std::vector<double> memory = counting(12);
  EXPECT_REFUSED(tg::strided_view(memory, {3, 3}, {5, 1}), "leaves its memory of 12 elements");
  EXPECT_REFUSED(tg::strided_view(memory, {2}, {-1}), "leaves its memory");
  EXPECT_REFUSED(tg::strided_view(memory, {5}, {INT64_MAX}), "leaves its memory");
  EXPECT_REFUSED(tg::strided_view(memory, {2, 2}, {1}), "a stride for each axis");
}

TEST(Layouts, ResultsComeInEitherOrder) {
  const Tensor x = tensor({{1., 2., 3.}, {4., 5., 6.}});
  for (const tg::Target target : {compiled_target(), tg::Target::reference}) {
    const Tensor y = tg::jit(negated, {.target = target, .results = Layout::column_major})(x);
    EXPECT_TRUE(close(y, -x));
    EXPECT_EQ(y.strides(), tg::Shape({1, 2}));
    EXPECT_THAT(y.data<double>(), testing::ElementsAre(-1, -4, -2, -5, -3, -6));
  }
}

TEST(Layouts, AProductCopiesNothing) {
  const std::vector<double> memory = counting(100 * 100);
  const Tensor block = tg::strided_view(memory, {40, 30}, {100, 1}, 207);
  const Tensor columns = tg::view(std::span(memory).first(1500), {30, 50}, Layout::column_major);
  const Tensor expected = tg::jit(tg::matmul, {.target = tg::Target::reference})(block, columns);
  for (const Layout results : {Layout::row_major, Layout::column_major}) {
    const auto product = tg::jit(tg::matmul, {.results = results});
    EXPECT_TRUE(close(product(block, columns), expected));
    EXPECT_EQ(product.compile(block, columns).workspace_bytes(), 0);
  }
  // Neither axis of this one is contiguous.
  const Tensor sparse = tg::strided_view(memory, {40, 30}, {200, 3});
  EXPECT_GIVES(tg::matmul(sparse, columns), tg::matmul(sparse + 0, columns + 0));
  EXPECT_EQ(tg::jit(tg::matmul).compile(sparse, columns).workspace_bytes(), 0);
}

TEST(Layouts, ALookupCopiesNothing) {
  const std::vector<double> memory = counting(100 * 100);
  const Tensor backwards = tg::strided_view(memory, {100, 50}, {-1, 200}, 99);
  const auto lookup = [](Tensor table, Tensor rows) { return table[rows]; };
  const Tensor rows = tensor({3, 99});
  EXPECT_TRUE(
      close(on_both_targets(lookup, backwards, rows)[{tg::Range{}, 1}], tensor({296., 200.})));
  EXPECT_LT(tg::jit(lookup).compile(backwards, rows).workspace_bytes(), backwards.size());
}

TEST(Layouts, ExecutablesTakeTheMemoryAsItLies) {
  const std::vector<std::complex<float>> z = {{1, 2}, {3, 4}, {5, 6}, {7, 8}};
  std::vector<std::complex<float>> result(4);
  tg::jit(tg::conj).compile(tg::view(z, {2, 2}, Layout::column_major)).run({z}, {result});
  EXPECT_THAT(result, testing::ElementsAre(conj(z[0]), conj(z[2]), conj(z[1]), conj(z[3])));
}

}  // namespace
