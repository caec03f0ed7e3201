#include <pthread.h>

#include <filesystem>
#include <fstream>
#include <functional>

#include "tests/support/support.h"

namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;

constexpr int64_t kHuge = int64_t{1} << 22;

std::string refusal_of(const std::string& graph) {
  const std::string path = scratch_file("limit.mlir");
  std::ofstream(path) << graph;
  return error_of([&] { tg::load(path); });
}

// `pattern` `count` times, with N for the line's number and M for the one before.
std::string lines(const std::string& pattern, int count) {
  std::string text;
  for (int n = 1; n <= count; ++n) {
    for (const char c : pattern)
      text += c == 'N' || c == 'M' ? std::to_string(n - (c == 'M')) : std::string(1, c);
    text += '\n';
  }
  return text;
}

TEST(Limits, RefuseTextThatNestsTooDeep) {
  const std::string deep(100'000, '[');
  EXPECT_THAT(refusal_of("// A line that ends as on old Macs.\r#a = " + deep),
              HasSubstr("brackets nest"));
  EXPECT_THAT(refusal_of("#a = " + lines("[#b<>>,", 1000)), HasSubstr("brackets nest"));
  EXPECT_THAT(refusal_of("#a = affine_map<() -> (" + std::string(100'000, '-')),
              HasSubstr("affine_map has no place"));
  EXPECT_THAT(refusal_of("#l0 = loc(unknown)\n" + lines(R"(#lN = loc("f"(#lM)))", 100'000)),
              HasSubstr("the alias #l1000 nests more than 2000 deep"));
}

TEST(Limits, RefuseASmallFileThatStandsForAHugeOne) {
  EXPECT_THAT(refusal_of("#a0 = [1]\n" + lines("#aN = [#aM, #aM]", 60)),
              HasSubstr("stands for far more text"));
  EXPECT_THAT(
      refusal_of(
          "func.func private @f0() { return }\n" +
          lines("func.func private @fN() { call @fM() : () -> ()  call @fM() : () -> ()  return }",
                60) +
          "func.func @main() { call @f60() : () -> ()  return }"),
      HasSubstr("more than 10000000 ops"));
}

TEST(Limits, RefuseAHugeFileUnread) {
  const std::string path = scratch_file("huge.mlir");
  std::ofstream(path) << "module {}";
  std::filesystem::resize_file(path, int64_t{3} << 30);
  EXPECT_REFUSED(tg::load(path), "larger than the limit of 2 GiB");
  std::filesystem::remove(path);
}

TEST(Limits, MemoryThatCannotBeHadIsAnError) {
  const auto sorted_gaps = [](X x) { return tg::sort(tg::flatten(tg::outer(x, x)))[7]; };
  EXPECT_REFUSED(tg::jit(sorted_gaps)(tg::zeros({kHuge})), "not enough memory");
  const std::array<double, 1> one = {1};
  const Tensor ones = tg::strided_view(one, {kHuge, kHuge}, {0, 0});
  EXPECT_REFUSED(tg::save_array(scratch_file("ones.npy"), ones), "GiB in one block");
}

TEST(Limits, SizesDoNotOverflow) {
  const auto spread = [](X x) {
    return tg::pad(tg::slice(x, {.stop = 1, .step = kHuge * kHuge}), {{.high = 1 << 20}});
  };
  EXPECT_EQ(tg::sum(compiled(spread)(tensor({1., 2., 3., 4.}))).item(), 1);

  const std::array<double, 1> one = {1};
  const Tensor ones = tg::strided_view(one, {kHuge, kHuge}, {0, 0});
  const auto many_powers = [](X x) {
    std::vector<Tensor> powers = {x};
    for (int i = 0; i < 600; ++i) powers.push_back(tg::matmul(powers.back(), powers.back()));
    Tensor all = powers.back();
    for (const Tensor& power : powers) all = tg::matmul(all, power);
    return tg::sum(all);
  };
  EXPECT_REFUSED(tg::jit(many_powers).compile(ones), "the workspace is too large");
}

TEST(Limits, ATensorMayBeJoinedToItselfOften) {
  const auto doubled = [](Tensor x) {
    for (int i = 0; i < 20; ++i) x = tg::concatenate({x, x});
    return tg::sum(x);
  };
  EXPECT_EQ(compiled(doubled)(tensor({3.})).item(), 3 << 20);
}

// So that a recursion as deep as a graph is long overflows, though the graph is quick to compile.
void on_a_small_stack(std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 512 << 10);
  const auto start = [](void* own) -> void* {
    (*static_cast<std::function<void()>*>(own))();
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &work), 0);
  pthread_join(thread, nullptr);
}

TEST(Limits, NoPassRecursesAlongAGraph) {
  constexpr int kLinks = 3000;
  const std::vector<std::function<Tensor(X)>> links = {
      [](X x) { return -tg::abs(x); },
      [](X x) { return tg::reshape(tg::transpose(tg::reshape(x, {2, 3})), {6}); },
      [](X x) { return tg::reshape(tg::reshape(x, {3, 2}), {6}); },
      [](X x) { return tg::roll(x, 1); },
      [](X x) { return tg::scatter(x, 1, x[1]); },
  };
  for (const auto& link : links) {
    const auto chain = [&](Tensor x) {
      for (int i = 0; i < kLinks; ++i) x = link(x);
      return tg::sum(x[tg::arange(6)]);
    };
    on_a_small_stack([&] {
      const Tensor x = -tg::ones({6});
      tg::save(scratch_file("chain.mlirbc"), tg::grad(chain), x);
      EXPECT_THAT(tg::jit(tg::load(scratch_file("chain.mlirbc")))(x).to_vector(),
                  ElementsAre(1, 1, 1, 1, 1, 1));
    });
  }
}

}  // namespace
