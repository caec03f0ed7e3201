#ifndef TESTS_SUPPORT_H_
#define TESTS_SUPPORT_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <tangram/tangram.h>

#include <cstdint>
#include <string>
#include <vector>

namespace tg = tangram;

// Uniform in [low, high), and rounded down unless `dtype` is a float. The same for the same seed.
tg::Tensor uniform(const tg::Shape& shape, double low, double high, uint64_t seed,
                   tg::DType dtype = tg::DType::f64);

// The same type, NaN and infinities in the same places, and the rest within `tolerance` of the
// largest expected magnitude.
testing::AssertionResult close(const tg::Tensor& actual, const tg::Tensor& expected,
                               double tolerance = 1e-12);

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

#endif  // TESTS_SUPPORT_H_
