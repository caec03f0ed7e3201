#include "tests/support.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <random>
#include <sstream>

tg::Tensor uniform(const tg::Shape& shape, double low, double high, uint64_t seed,
                   tg::DType dtype) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> distribution(low, high);
  int64_t size = 1;
  for (int64_t extent : shape) size *= extent;
  std::vector<double> values(size);
  for (double& value : values)
    value = is_float(dtype) ? distribution(random) : std::floor(distribution(random));
  return tg::convert(tg::tensor(values, shape), dtype);
}

testing::AssertionResult close(const tg::Tensor& actual, const tg::Tensor& expected,
                               double tolerance) {
  const auto differ = [&] {
    return testing::AssertionFailure() << actual << " is not " << expected;
  };
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) return differ();
  if (!is_float(expected.dtype())) {
    if (actual.to_vector<int64_t>() != expected.to_vector<int64_t>()) return differ();
    return testing::AssertionSuccess();
  }
  const std::vector<double> got = actual.to_vector();
  const std::vector<double> want = expected.to_vector();
  double scale = 0;
  for (double value : want) scale = std::isfinite(value) ? std::max(scale, std::abs(value)) : scale;
  for (size_t i = 0; i < want.size(); ++i) {
    if (got[i] == want[i] || (std::isnan(got[i]) && std::isnan(want[i]))) continue;
    if (std::abs(got[i] - want[i]) <= tolerance * scale) continue;
    return differ() << ": element " << i << " is " << got[i] << ", not " << want[i];
  }
  return testing::AssertionSuccess();
}

std::string scratch_file(const std::string& name) { return testing::TempDir() + "/" + name; }

std::string contents_of(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}
