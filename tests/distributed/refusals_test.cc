// What would hang, or give a wrong derivative, on several ranks is refused on one.

#include <tangram/distributed.h>
#include <tangram/sparse.h>

#include "tests/support/support.h"

namespace {

namespace dist = tangram::distributed;
using testing::HasSubstr;
using tg::Tensor;
using X = const Tensor&;

Tensor doubled(X x) { return 2 * dist::all_reduce(x); }

TEST(Refusals, OfControlThatMayDifferByRank) {
  const Tensor x = tg::tensor(1.);
  const auto loop = [](auto test) {
    return tg::jit([test](X own) { return tg::while_loop(test, doubled, own); });
  };
  EXPECT_REFUSED(loop([](X y) { return y < 9; })(tg::named("start", x)),
                 "it depends on start f64[], which is declared neither replicated nor local");
  EXPECT_REFUSED(loop([](X y) { return dist::local(y) < 9; })(x),
                 "this loop has a collective in it, and its condition may differ");
  EXPECT_EQ(loop([](X y) { return dist::replicated(y) < 9; })(x).item(), 16);

  const auto branch = [](X y) {
    return tg::cond(dist::this_rank() == 0, [&] { return doubled(y); }, [&] { return y; });
  };
  EXPECT_THAT(error_of([&] { tg::jit(branch)(x); }),
              testing::ContainsRegex("refusals_test.cc:.*this branch has a collective.*"
                                     "it depends on rank at .*refusals_test.cc"));
  const auto count = [](X n, X y) {
    return tg::for_loop(0, n, [](X, X z) { return doubled(z); }, y);
  };
  EXPECT_REFUSED(tg::jit(count)(tg::tensor(3), x), "this loop has a collective in it");
}

TEST(Refusals, NotOfLocalControlWithoutACollective) {
  const auto f = [](X x) {
    Tensor own = dist::local(x);
    return dist::all_reduce(tg::cond(own > 0, [&] { return own * own; }, [&] { return own; }));
  };
  EXPECT_EQ(tg::jit(tg::grad(f))(tg::tensor(3.)).item(), 6);
}

TEST(Refusals, OfDerivativesWhoseMeaningIsOpen) {
  const Tensor x = tg::named("w", tg::tensor(1.));
  EXPECT_REFUSED(tg::grad(doubled)(x),
                 "has to know whether w f64[] is one tensor of all the ranks");
  EXPECT_REFUSED(tg::grad([](X w) { return doubled(dist::replicated(w)) + dist::local(w); })(x),
                 "is declared both replicated and local");
  EXPECT_REFUSED(tg::grad([](X w, X c) { return doubled(dist::local(w)) + c; })(x, x),
                 "whether result 0 is the same on all of them");
  EXPECT_REFUSED(tg::grad([](X w) { return doubled(dist::local(w)) + dist::local(w); })(x),
                 "a gradient needs a result that is the same on all ranks");
  EXPECT_REFUSED(tg::jacfwd([](X w) { return doubled(dist::local(w)); })(x),
                 "a Jacobian by columns needs an argument that is the same on all ranks");
  EXPECT_REFUSED(tg::sparse_jacobian([](X w) { return doubled(dist::local(w)); })(tg::ones({2})),
                 "a sparse derivative cannot be taken across ranks");
  EXPECT_REFUSED(tg::grad([](X k) { return doubled(dist::local(k * 3)); })(x),
                 "has to know whether w f64[] is one tensor");
  EXPECT_REFUSED(tg::grad([](X w) { return sin(dist::replicated(w) * dist::rank()); })(x),
                 "whether result 0 is the same on all of them");
  EXPECT_EQ(tg::jvp(doubled, x, x).second.item(), 2);
}

TEST(Refusals, OfAFalseDeclaration) {
  EXPECT_REFUSED(tg::jit([](X x) { return dist::replicated(dist::shard(x)); })(tg::ones({2})),
                 "a tensor that differs between the ranks is declared replicated");
}

TEST(Refusals, OfAReverseRuleAroundACollective) {
  const auto rule = tg::custom_vjp(doubled, [](X, X, X dy) { return dy; });
  EXPECT_REFUSED(tg::grad([&](X x) { return rule(dist::local(x)); })(tg::tensor(1.)),
                 "has no derivative if there is a collective in it");
}

TEST(Refusals, OfBadOperands) {
  const Tensor x = tg::ones({2, 3});
  EXPECT_REFUSED(dist::broadcast(x, 1), "its root is rank 1, but there are only 1");
  EXPECT_REFUSED(dist::broadcast(x, -1), "broadcast needs `root` from 0");
  EXPECT_REFUSED(dist::all_gather(x, 2), "all_gather");
  EXPECT_REFUSED(dist::with_halo(x, {.width = 3}), "needs a width from 0 to 2");
  EXPECT_REFUSED(dist::with_halo(x, {.grid = {2, 2}}), "its grid does not fit");
  EXPECT_REFUSED(dist::with_halo(x, {.axis = 1, .grid = {1}}), "without an extent for axis 1");
  EXPECT_REFUSED(dist::all_reduce(tg::tensor(1), dist::Reduction::mean), "all_reduce");
  EXPECT_REFUSED(dist::shard_map(doubled, {.in_axes = {0, 0}})(x), "has 2 in_axes");
  EXPECT_REFUSED(dist::use_communicator(0), "call MPI_Init first");
  EXPECT_REFUSED(tg::jit(doubled, {.debug_nans = true})(x), "debug_nans would repeat");
}

}  // namespace
