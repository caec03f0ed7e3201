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
  std::vector<std::complex<double>> values(size);
  for (std::complex<double>& value : values)
    value = is_inexact(dtype) ? distribution(random) : std::floor(distribution(random));
  if (is_complex(dtype)) {
    for (std::complex<double>& value : values) value.imag(distribution(random));
  }
  // Through i64, negative numbers wrap into an unsigned type.
  const tg::Tensor drawn = tg::tensor(values, shape);
  return tg::convert(is_unsigned(dtype) ? tg::convert(drawn, tg::DType::i64) : drawn, dtype);
}

testing::AssertionResult close(const tg::Tensor& actual, const tg::Tensor& expected,
                               double tolerance) {
  const auto differ = [&] {
    return testing::AssertionFailure() << actual << " is not " << expected;
  };
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) return differ();
  if (!is_inexact(expected.dtype())) {
    if (actual.to_vector<int64_t>() != expected.to_vector<int64_t>()) return differ();
    return testing::AssertionSuccess();
  }
  const auto parts_of = [](const tg::Tensor& x) {
    std::vector<double> parts;
    for (const std::complex<double> z : x.to_vector<std::complex<double>>()) {
      parts.push_back(z.real());
      if (is_complex(x.dtype())) parts.push_back(z.imag());
    }
    return parts;
  };
  const std::vector<double> got = parts_of(actual);
  const std::vector<double> want = parts_of(expected);
  double scale = 0;
  for (double value : want) scale = std::isfinite(value) ? std::max(scale, std::abs(value)) : scale;
  for (size_t i = 0; i < want.size(); ++i) {
    if (got[i] == want[i] || (std::isnan(got[i]) && std::isnan(want[i]))) continue;
    if (std::abs(got[i] - want[i]) <= tolerance * scale) continue;
    return differ() << ": element " << i << " is " << got[i] << ", not " << want[i];
  }
  return testing::AssertionSuccess();
}

tg::Tensor adjoint(const tg::Tensor& a) { return tg::conj(tg::einsum("...ij->...ji", a)); }

std::string scratch_file(const std::string& name) { return testing::TempDir() + "/" + name; }

std::string contents_of(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}
