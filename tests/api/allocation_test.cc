// It replaces the C library's allocator, so it is a program of its own.

#include <atomic>
#include <cstddef>

#include "tests/support/support.h"

#if !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)

namespace {
std::atomic<int64_t> allocations = 0;
}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
extern "C" {
void* __libc_malloc(size_t size);
void* __libc_memalign(size_t alignment, size_t size);

void* malloc(size_t size) {
  ++allocations;
  return __libc_malloc(size);
}

void* aligned_alloc(size_t alignment, size_t size) {
  ++allocations;
  return __libc_memalign(alignment, size);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)

namespace {

using tg::Tensor;

template <typename F>
void expect_steady_calls(F f, const Tensor& x) {
  const int64_t at_first = allocations;
  const tg::Executable code = tg::jit(tg::value_and_grad(f), {.threads = 2}).compile(x);
  EXPECT_GT(allocations, at_first);  // They are being counted.

  double first_value = 0;
  std::vector<double> first_slope(x.size());
  code.run({x.data<double>()}, {first_value, first_slope});
  double value = 0;
  std::vector<double> slope(x.size());
  const int64_t before = allocations;
  int differences = 0;
  for (int call = 0; call < 50; ++call) {
    code.run({x.data<double>()}, {value, slope});
    differences += value != first_value || slope != first_slope;
  }
  EXPECT_EQ(allocations, before);
  EXPECT_EQ(differences, 0);
}

TEST(ACall, OfAScalarFunctionAllocatesNothingAndRepeatsItsBits) {
  expect_steady_calls([](const Tensor& x) { return x * tg::sin(x); }, tg::tensor(0.5));
}

TEST(ACall, WithThreadsAndAWorkspaceDoesTheSame) {
  const Tensor rows = uniform({20000}, 0, 300, 2, tg::DType::i32);
  expect_steady_calls(
      [&](const Tensor& x) {
        return tg::sum(tg::sin(tg::matmul(x, tg::transpose(x))[rows][{tg::ellipsis, 0}])) +
               tg::sum(tg::exp(x[rows]));
      },
      uniform({300, 16}, -1, 1, 1));
}

}  // namespace

#endif
