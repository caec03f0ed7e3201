#include <cmath>
#include <map>
#include <random>

#include "compiler/passes/legalize/contraction_order.h"
#include "tests/support/support.h"

namespace {

using tg::Tensor;
using tg::tensor;

using Ints = std::vector<int64_t>;

TEST(Einsum, AgreesWithTheProductsThatItSpells) {
  const Tensor a = uniform({4, 5}, -1, 1, 1);
  const Tensor b = uniform({5, 6}, -1, 1, 2);
  const Tensor square = tensor({{1., 2.}, {3., 4.}});
  EXPECT_GIVES(tg::einsum("ij,jk->ik", a, b), tg::matmul(a, b));
  EXPECT_GIVES(tg::einsum(" i j, j k ", a, b), tg::matmul(a, b));
  EXPECT_GIVES(tg::einsum("kj,ji", a, b), tg::transpose(tg::matmul(a, b)));
  EXPECT_GIVES(tg::einsum("ij->j", a), tg::sum(a, 0));
  EXPECT_GIVES(tg::einsum("ii", square), tensor(5.));
  EXPECT_GIVES(tg::einsum("ii->i", square), tensor({1., 4.}));
  EXPECT_GIVES(tg::einsum(",ij->ji", tensor(2.), square), tensor({{2., 6.}, {4., 8.}}));
  EXPECT_GIVES(tg::einsum("ij,jk->ik", tg::zeros({2, 0}), tg::zeros({0, 3})), tg::zeros({2, 3}));
}

TEST(Einsum, EllipsesBroadcast) {
  const Tensor a = uniform({2, 1, 3, 4}, -1, 1, 1);
  const Tensor b = uniform({5, 4, 2}, -1, 1, 2);
  EXPECT_GIVES(tg::einsum("...ij,...jk->...ik", a, b), tg::matmul(a, b));
  EXPECT_GIVES(tg::einsum("...ij,...jk", a, b), tg::matmul(a, b));
  EXPECT_GIVES(tg::einsum("i...j->j...i", b), tg::transpose(b));
}

TEST(Einsum, ACotangentMayBeADiagonalOrABroadcast) {
  const auto f = [](Tensor a, Tensor v) { return tg::einsum("ii,j->", a, v); };
  const Tensor a = tensor({{1., 2.}, {3., 4.}});
  const Tensor v = tensor({1., 2., 3.});
  EXPECT_GIVES(tg::grad<0>(f)(a, v), 6 * tg::eye(2));
  EXPECT_GIVES(tg::grad<1>(f)(a, v), tg::full({3}, 5));
}

TEST(Einsum, ErrorsQuoteTheOffendingPart) {
  const Tensor a = tg::zeros({2, 3});
  EXPECT_REFUSED(tg::einsum("ij,j2->i", a, a), "cannot read `2` in `j2`");
  EXPECT_REFUSED(tg::einsum("i..,ij", a, a), "cannot read `..` in `i..`");
  EXPECT_REFUSED(tg::einsum("ij->i->j", a), "cannot read `->j`");
  EXPECT_REFUSED(tg::einsum("...i...", a), "a second `...` in `...i...`");
  EXPECT_REFUSED(tg::einsum("ij,jk->ik", a), "each of the 2 terms in `ij,jk`, not 1");
  EXPECT_REFUSED(tg::einsum("ijk->i", a), "the term `ijk` for operand 0, which has 2 axes");
  EXPECT_REFUSED(tg::einsum("ij,jk->ik", a, a),
                 "index `j` with size 3 in operand 0, but with size 2 in operand 1");
  EXPECT_REFUSED(tg::einsum("ij->k", a), "the index `k` in its result, but in no operand");
  EXPECT_REFUSED(tg::einsum("ij->ii", a), "the index `i` twice in its result");
  EXPECT_REFUSED(tg::einsum("...j->j", a), "needs `...` in its result");
  EXPECT_REFUSED(tg::einsum({{a, {7, 8}}, {a, {8, 9}}}, {}), "the label 8 with size 3");
}

TEST(Einsum, ARingOfAHundredMatricesHasItsTraceAndGradient) {
  constexpr int kCount = 100;
  std::vector<Tensor> ring;
  ring.reserve(kCount);
  for (int i = 0; i < kCount; ++i) ring.push_back(uniform({3, 3}, 0, 0.7, i));
  const auto by_einsum = [](const std::vector<Tensor>& matrices) {
    std::vector<tg::Labelled> network;
    network.reserve(kCount);
    for (int i = 0; i < kCount; ++i) network.push_back({matrices[i], {i, (i + 1) % kCount}});
    return tg::einsum(network, {});
  };
  const auto by_matmul = [](const std::vector<Tensor>& matrices) {
    Tensor product = tg::eye(3);
    for (const Tensor& matrix : matrices) product = tg::matmul(product, matrix);
    return tg::trace(product);
  };
  const auto [value, slopes] = tg::jit(tg::value_and_grad(by_einsum))(ring);
  EXPECT_TRUE(close(value, by_matmul(ring)));
  EXPECT_TRUE(close(tg::stack(slopes), tg::stack(tg::grad(by_matmul)(ring))));
}

// The matrix chain's own recurrence, over intervals.
double cheapest_chain(const Ints& sizes) {
  std::map<std::pair<size_t, size_t>, double> cost;
  for (size_t length = 2; length < sizes.size(); ++length) {
    for (size_t i = 0, j = length; j < sizes.size(); ++i, ++j) {
      double best = HUGE_VAL;
      for (size_t k = i + 1; k < j; ++k)
        best = std::min(best, cost[{i, k}] + cost[{k, j}] + sizes[i] * sizes[k] * sizes[j]);
      cost[{i, j}] = best;
    }
  }
  return cost[{0, sizes.size() - 1}];
}

TEST(ContractionOrder, IsOptimalForFewOperands) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int64_t count = 2; count <= tg::passes::kMostForOptimalOrder; ++count) {
    tg::passes::ClosedNetwork chain;
    for (int64_t i = 0; i <= count; ++i) chain.extents.push_back(5 + random() % 60);
    for (int64_t i = 0; i < count; ++i) chain.terms.push_back({i, i + 1});
    chain.terms.push_back({0, count});
    EXPECT_EQ(plan_contraction(chain).multiplies, cheapest_chain(chain.extents));
  }
}

TEST(ContractionOrder, KeepsAGridNearTheCostOfASweep) {
  constexpr int kSide = 10;
  tg::passes::ClosedNetwork grid{.terms = std::vector<Ints>(kSide * kSide + 1)};
  const auto bond = [&](int a, int b) {
    for (int site : {a, b}) grid.terms[site].push_back(std::ssize(grid.extents));
    grid.extents.push_back(2);
  };
  for (int site = 0; site < kSide * kSide; ++site) {
    if (site % kSide > 0) bond(site - 1, site);
    if (site >= kSide) bond(site - kSide, site);
  }
  // Site by site, each step involves a row's bonds and three more.
  const double sweep = kSide * kSide * std::ldexp(1.0, kSide + 3);
  EXPECT_LT(plan_contraction(grid).multiplies, 4 * sweep);
}

}  // namespace
