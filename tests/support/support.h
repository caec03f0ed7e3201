#ifndef TESTS_SUPPORT_SUPPORT_H_
#define TESTS_SUPPORT_SUPPORT_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <tangram/tangram.h>

#include <cstdint>
#include <string>
#include <vector>

#include "tests/support/target.h"

namespace tg = tangram;

inline tg::Target compiled_target() {
  return is_testing_gpu() ? tg::Target::cuda : tg::Target::cpu;
}

template <typename F>
auto compiled(F f) {
  return tg::jit(std::move(f), {.target = compiled_target()});
}

// Uniform in [low, high), and in each part, and rounded down for integers. The same for the same
// seed.
tg::Tensor uniform(const tg::Shape& shape, double low, double high, uint64_t seed,
                   tg::DType dtype = tg::DType::f64);

// The same type, NaN and infinities in the same places, and each other element within `tolerance`
// of its own expected magnitude. An exact zero has none, and is held against the largest.
testing::AssertionResult close(const tg::Tensor& actual, const tg::Tensor& expected,
                               double tolerance = 1e-12);
// Every element is held against the largest. This is only for sums that cancel, such as products of
// random matrices, whose rounding follows the terms and not the result.
testing::AssertionResult close_in_norm(const tg::Tensor& actual, const tg::Tensor& expected,
                                       double tolerance = 1e-12);

// Of the matrices in the last two axes.
tg::Tensor adjoint(const tg::Tensor& a);

// `f` of `x`, compiled. The reference evaluator has to agree.
template <typename F, typename... Args>
tg::Tensor on_both_targets(const F& f, const Args&... x) {
  tg::Tensor result = compiled(f)(x...);
  const double tolerance = size_of(real_of(result.dtype())) == 8 ? 1e-12 : 1e-5;
  EXPECT_TRUE(close(result, tg::jit(f, {.target = tg::Target::reference})(x...), tolerance));
  return result;
}

// `expression` gives `expected` on both targets.
#define EXPECT_GIVES(expression, ...) \
  EXPECT_TRUE(close(on_both_targets([&] { return expression; }), __VA_ARGS__))

// `expression` throws an error that has `words` in it.
#define EXPECT_REFUSED(expression, words) \
  EXPECT_THAT(error_of([&] { return expression; }), testing::HasSubstr(words))

// The message of the tg::Error that `action` throws.
template <typename Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const tg::Error& error) {
    return error.what();
  }
  return "(no error)";
}

std::string scratch_file(const std::string& name);
std::string contents_of(const std::string& path);

#endif  // TESTS_SUPPORT_SUPPORT_H_
