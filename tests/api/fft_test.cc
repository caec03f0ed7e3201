// Against the matrix of the transform, whose derivatives come from matmul's rules.

#include <complex>
#include <numbers>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::FftNorm;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;

// exp(sign · 2πi j k / n), for j below `rows` and k below `columns`.
Tensor roots(int64_t n, int sign, int64_t rows, int64_t columns) {
  std::vector<std::complex<double>> elements;
  for (int64_t j = 0; j < rows; ++j) {
    for (int64_t k = 0; k < columns; ++k)
      elements.push_back(std::polar(1.0, sign * 2 * std::numbers::pi * (j * k % n) / n));
  }
  return tensor(elements, {rows, columns});
}

// These take the last axis.
Tensor dft(X x) {
  const int64_t n = x.shape().back();
  return tg::matmul(tg::convert(x, DType::c128), roots(n, -1, n, n));
}
Tensor inverse_dft(X x) { return tg::conj(dft(tg::conj(x))) / x.shape().back(); }
Tensor real_dft(X x) {
  const int64_t n = x.shape().back();
  return tg::matmul(tg::convert(x, DType::c128), roots(n, -1, n, n / 2 + 1));
}
Tensor inverse_real_dft(X x, int64_t n) {
  std::vector<double> counts(n / 2 + 1, 2);
  counts[0] = 1;
  if (n % 2 == 0) counts.back() = 1;
  return tg::real(tg::matmul(x * tensor(counts), roots(n, 1, n / 2 + 1, n))) / n;
}
Tensor swapped(X x) { return tg::einsum("...ij->...ji", x); }

Tensor complex_uniform(const tg::Shape& shape, uint64_t seed = 1) {
  return uniform(shape, -1, 1, seed, DType::c128);
}

// On the compiled target and on the reference evaluator.
template <typename F>
void expect_gives(const F& f, X x, X expected, double tolerance = 1e-13) {
  EXPECT_TRUE(close_in_norm(compiled(f)(x), expected, tolerance));
  EXPECT_TRUE(close_in_norm(tg::jit(f, {.target = tg::Target::reference})(x), expected, tolerance));
}

TEST(Fft, OfEveryKindOfLength) {
  for (const int64_t n : {1, 2, 3, 8, 12, 45, 97, 101, 202, 256}) {
    SCOPED_TRACE(n);
    const Tensor z = complex_uniform({3, n});
    const Tensor half = complex_uniform({3, n / 2 + 1});
    expect_gives([](X x) { return tg::fft(x); }, z, dft(z));
    expect_gives([](X x) { return tg::ifft(x); }, z, inverse_dft(z));
    expect_gives([](X x) { return tg::rfft(x); }, tg::real(z), real_dft(tg::real(z)));
    expect_gives([&](X x) { return tg::irfft(x, {.n = n}); }, half, inverse_real_dft(half, n));
  }
}

TEST(Fft, InSinglePrecision) {
  const Tensor z = uniform({5, 60}, -1, 1, 1, DType::c64);
  const Tensor x = tg::real(z);
  expect_gives([](X y) { return tg::fft(y); }, z, tg::convert(dft(z), DType::c64), 1e-6);
  expect_gives([](X y) { return tg::rfft(y); }, x, tg::convert(real_dft(x), DType::c64), 1e-6);
  expect_gives([](X y) { return tg::irfft(tg::rfft(y)); }, x, x, 1e-6);
}

TEST(Fft, IsExactOnQuarterTurns) {
  using C = std::complex<double>;
  EXPECT_THAT(tg::fft(tensor({1., 2., 4., 8.})).to_vector<C>(),
              testing::ElementsAre(C(15), C(-3, 6), C(-5), C(-3, -6)));
}

TEST(Fft, PromotesAsNumPyDoes) {
  EXPECT_EQ(tg::fft(tensor({1, 2})).dtype(), DType::c128);
  EXPECT_EQ(tg::rfft(tg::ones({4}, DType::f16)).dtype(), DType::c64);
  EXPECT_EQ(tg::irfft(tg::ones({4}, DType::f32)).dtype(), DType::f32);
}

TEST(Fft, CropsPadsAndNormalizes) {
  const Tensor x = tensor({1., 2., 3., 4.});
  expect_gives([](X y) { return tg::fft(y, {.n = 3}); }, x, dft(tensor({1., 2., 3.})));
  expect_gives([](X y) { return tg::fft(y, {.n = 6}); }, x, dft(tensor({1., 2., 3., 4., 0., 0.})));
  expect_gives([](X y) { return tg::fft(y, {.norm = FftNorm::ortho}); }, x, dft(x) / 2);
  expect_gives([](X y) { return tg::fft(y, {.norm = FftNorm::forward}); }, x, dft(x) / 4);
  expect_gives([](X y) { return tg::ifft(y, {.norm = FftNorm::forward}); }, x, tg::conj(dft(x)));
  expect_gives([](X y) { return tg::irfft(y); }, x,
               inverse_real_dft(tg::convert(x, DType::c128), 6));
}

TEST(Fft, AlongSeveralAxes) {
  const Tensor z = complex_uniform({2, 6, 7});
  const Tensor x = tg::real(z);
  const auto along_rows = [](X y) { return swapped(dft(swapped(y))); };
  expect_gives([](X y) { return tg::fft(y, {.axis = 1}); }, z, along_rows(z));
  expect_gives([](X y) { return tg::fft2(y); }, z, along_rows(dft(z)));
  expect_gives([](X y) { return tg::rfft2(y); }, x, along_rows(real_dft(x)));
  expect_gives([](X y) { return tg::rfftn(y, {.axes = {2, 1}}); }, x,
               dft(swapped(real_dft(swapped(x)))));
  expect_gives([](X y) { return tg::fftn(y)[0]; }, z, along_rows(dft(tg::sum(z, 0))));
  expect_gives([](X y) { return tg::ifftn(tg::fftn(y)); }, z, z);
  expect_gives([](X y) { return tg::ifft2(tg::fft2(y)); }, z, z);
  expect_gives([](X y) { return tg::irfftn(tg::rfftn(y), {.s = {2, 6, 7}}); }, x, x);
  expect_gives([](X y) { return tg::irfft2(tg::rfft2(y), {.s = {6, 7}}); }, x, x);
}

TEST(Fft, ShiftsAndFrequencies) {
  EXPECT_TRUE(close(tg::fftfreq(5, 0.1), tensor({0., 2., 4., -4., -2.})));
  EXPECT_TRUE(close(tg::fftfreq(4), tensor({0., 0.25, -0.5, -0.25})));
  EXPECT_TRUE(close(tg::rfftfreq(4), tensor({0., 0.25, 0.5})));
  EXPECT_GIVES(tg::fftshift(tensor({0, 1, 2, -2, -1})), tensor({-2, -1, 0, 1, 2}));
  EXPECT_GIVES(tg::ifftshift(tensor({-2, -1, 0, 1, 2})), tensor({0, 1, 2, -2, -1}));
  EXPECT_GIVES(tg::fftshift(tensor({{1, 2}, {3, 4}})), tensor({{4, 3}, {2, 1}}));
  EXPECT_GIVES(tg::fftshift(tensor({{1, 2}, {3, 4}}), 1), tensor({{2, 1}, {4, 3}}));
}

TEST(Fft, OfAnEmptyBatch) {
  EXPECT_EQ(compiled([](X x) { return tg::rfft(x); })(tg::zeros({0, 8})).shape(),
            (tg::Shape{0, 5}));
}

// Three derivatives, by reverse, forward and reverse mode.
template <typename F, typename G>
void expect_same_derivatives(const F& f, const G& by_matrix, X x) {
  const auto derivatives = [&](const auto& transform) {
    const auto first = tg::grad([=](X y) {
      const Tensor z = transform(y);
      return tg::sum(tg::sin(tg::real(z * uniform(z.shape(), -1, 1, 7, z.dtype()))));
    });
    const auto second = [=](X y) { return tg::jvp(first, y, tg::cos(x)).second; };
    const auto third = tg::grad([=](X y) { return tg::sum(tg::real(second(y))); });
    return compiled([=](X y) { return tg::stack({first(y), second(y), third(y)}); })(x);
  };
  EXPECT_TRUE(close_in_norm(derivatives(f), derivatives(by_matrix), 1e-12));
}

TEST(Fft, HasDerivativesOfAnyOrder) {
  for (const int64_t n : {6, 7}) {
    SCOPED_TRACE(n);
    const Tensor z = complex_uniform({2, n});
    expect_same_derivatives([](X x) { return tg::fft(x); }, dft, z);
    expect_same_derivatives([](X x) { return tg::ifft(x); }, inverse_dft, z);
    expect_same_derivatives([](X x) { return tg::rfft(x); }, real_dft, tg::real(z));
    expect_same_derivatives([&](X x) { return tg::irfft(x, {.n = n}); },
                            [&](X x) { return inverse_real_dft(x, n); },
                            complex_uniform({2, n / 2 + 1}));
  }
}

TEST(Fft, ATransformThatIsDiscardedGivesNoNan) {
  const auto f = [](X x) {
    return tg::sum(tg::select(tensor({{true}, {false}}), tg::real(tg::fft(tg::sqrt(x))), 0));
  };
  EXPECT_TRUE(close(on_both_targets(tg::grad(f), tensor({{1., 4.}, {-1., 0.}})),
                    tensor({{1., 0.}, {0., 0.}})));
}

TEST(Fft, UnderVmapAndInLoops) {
  const Tensor z = complex_uniform({3, 2, 5});
  expect_gives(tg::vmap([](X x) { return tg::fft(x, {.axis = 0}); }), z, swapped(dft(swapped(z))));
  const auto each_row = [](X rows) {
    const auto step = [](X carry, X row) { return std::pair(carry, tg::rfft(row)); };
    return tg::scan(step, tg::zeros({}), rows).second;
  };
  const Tensor x = uniform({3, 5}, -1, 1, 2);
  expect_gives(each_row, x, real_dft(x));
}

TEST(Fft, IsSavedWithSymbolicExtents) {
  tg::save(
      scratch_file("fft.mlir"), [](X x) { return tg::ifft(x); },
      tg::placeholder({"batch", "n"}, DType::c128));
  const Tensor z = complex_uniform({2, 9});
  expect_gives(tg::load(scratch_file("fft.mlir")), z, inverse_dft(z));
}

TEST(Fft, RefusesWhatNumPyRefuses) {
  const Tensor x = tg::ones({4});
  EXPECT_REFUSED(tg::fft(x, {.n = 0}), "fft needs a length from 1 to 2^30, not 0");
  EXPECT_REFUSED(tg::fft(tg::ones({0})), "fft needs a length from 1 to 2^30, not 0");
  EXPECT_REFUSED(tg::fft(x, {.axis = 1}), "no axis 1");
  EXPECT_REFUSED(tg::fft2(x), "fft2 needs at least 2 axes");
  EXPECT_REFUSED(tg::rfft(tg::fft(x)), "rfft needs real elements");
  EXPECT_REFUSED(tg::fftn(x, {.s = {2, 2}, .axes = 0}),
                 "needs a length in `s` for each of its 1 axes");
  EXPECT_REFUSED(tg::fftfreq(0), "fftfreq needs a length from 1 to 2^30, not 0");
}

}  // namespace
