#include "tests/support/support.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>

// Tests capture their inputs, which as constants would be folded, and so test no generated code.
[[maybe_unused]] static const int passes_captures = setenv("TANGRAM_CAPTURE_BYTES", "0", 0);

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
  const tg::Tensor all = tg::tensor(values, shape);
  const tg::Tensor drawn = is_complex(dtype) ? all : tg::real(all);
  return tg::convert(is_unsigned(dtype) ? tg::convert(drawn, tg::DType::i64) : drawn, dtype);
}

namespace {

testing::AssertionResult within(const tg::Tensor& actual, const tg::Tensor& expected,
                                double tolerance, bool of_largest) {
  const auto differ = [&] {
    return testing::AssertionFailure() << actual << " is not " << expected;
  };
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) return differ();
  if (!is_inexact(expected.dtype())) {
    if (actual.to_vector<int64_t>() != expected.to_vector<int64_t>()) return differ();
    return testing::AssertionSuccess();
  }
  using Number = std::complex<double>;
  const auto size_of = [](Number z) {
    const auto finite = [](double x) { return std::isfinite(x) ? std::abs(x) : 0; };
    return std::max(finite(z.real()), finite(z.imag()));
  };
  const std::vector<Number> got = actual.to_vector<Number>();
  const std::vector<Number> want = expected.to_vector<Number>();
  double largest = 0;
  for (const Number value : want) largest = std::max(largest, size_of(value));
  for (size_t i = 0; i < want.size(); ++i) {
    const double bound = tolerance * (of_largest || want[i] == 0. ? largest : size_of(want[i]));
    const auto agree = [&](double a, double b) {
      return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= bound;
    };
    if (agree(got[i].real(), want[i].real()) && agree(got[i].imag(), want[i].imag())) continue;
    return differ() << ": element " << i << " is " << got[i] << ", not " << want[i] << ", by "
                    << std::abs(got[i] - want[i]) << " beside " << largest;
  }
  return testing::AssertionSuccess();
}

}  // namespace

testing::AssertionResult close(const tg::Tensor& actual, const tg::Tensor& expected,
                               double tolerance) {
  return within(actual, expected, tolerance, /*of_largest=*/false);
}

testing::AssertionResult close_in_norm(const tg::Tensor& actual, const tg::Tensor& expected,
                                       double tolerance) {
  return within(actual, expected, tolerance, /*of_largest=*/true);
}

tg::Tensor adjoint(const tg::Tensor& a) { return tg::conj(tg::einsum("...ij->...ji", a)); }

std::string scratch_file(const std::string& name) { return testing::TempDir() + "/" + name; }

std::string contents_of(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}
