// Promotion, the meaning of each element type, and quantized tensors.

#include <cmath>
#include <complex>
#include <limits>
#include <numbers>

#include "tests/support/support.h"

namespace {

using tg::Tensor;
using tg::tensor;

using enum tg::DType;
using namespace std::complex_literals;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

TEST(Promotion, IsTheTableOfTheManual) {
  const std::string manual = contents_of("docs/types.md");
  for (const tg::DType a : tg::all_dtypes) {
    std::string row = "| **" + std::string(name_of(a)) + "** |";
    for (const tg::DType b : tg::all_dtypes) {
      row += " " + std::string(name_of(tg::maximum(tg::zeros({}, a), tg::zeros({}, b)).dtype())) +
             " |";
    }
    EXPECT_THAT(manual, testing::HasSubstr(row));
  }
}

TEST(Promotion, ANumberNeverWidensATensor) {
  EXPECT_EQ((tg::ones({}, bf16) * 0.1).dtype(), bf16);
  EXPECT_EQ((tg::ones({}, u8) + 255).dtype(), u8);
  EXPECT_EQ((tg::ones({}, f32) * 1i).dtype(), c64);
  EXPECT_EQ((tg::ones({}, c64) * 2.0).dtype(), c64);
  EXPECT_GIVES(tensor<uint64_t>(1) + UINT64_MAX, tensor<uint64_t>(0));
  EXPECT_REFUSED(tg::ones({}, u8) + 256, "the number 256 does not fit u8");
  EXPECT_REFUSED(tg::ones({}, u64) * -1, "the number -1 does not fit u64");
}

TEST(Promotion, APrecisionThatCameFromNumbersGivesWay) {
  const Tensor single = tg::ones({2}, f32);
  const Tensor pixels = tg::exp(tg::ones({2}, u8) / 255.0);
  EXPECT_EQ(pixels.dtype(), f64);
  EXPECT_EQ((pixels * single).dtype(), f32);
  EXPECT_EQ(tg::jit(tg::matmul)(pixels, single).dtype(), f32);
  EXPECT_EQ(tg::linearize(tg::exp, single).second(pixels).dtype(), f32);
  EXPECT_EQ((tg::select(single > 0, 1.0, 0.5) * single).dtype(), f32);
  EXPECT_EQ((tg::convert(pixels, f64) * single).dtype(), f64);
}

TEST(Promotion, WhatIsWrittenIntoATensorTakesItsType) {
  const Tensor x = tg::zeros({2}, f32);
  EXPECT_EQ(tg::scatter(x, 0, tensor(2.5)).dtype(), f32);
  EXPECT_EQ(tg::dynamic_update_slice(x, tensor({1}), {0}).dtype(), f32);
  EXPECT_EQ(tg::pad(x, {{1, 1}}, tensor(2.5)).dtype(), f32);
  EXPECT_REFUSED(tg::scatter(tensor({1}), 0, 2.7), "2.7 cannot be used as i32");
  EXPECT_REFUSED(tg::scatter(x, 0, tensor(1i)), "cannot write c128 into f32");
}

TEST(Halves, RoundOnceToTheNearestEven) {
  const auto rounded = [](tg::DType dtype, std::initializer_list<double> values) {
    return on_both_targets([=](Tensor x) { return tg::convert(tg::convert(x, dtype), f64); },
                           tensor(values));
  };
  EXPECT_TRUE(close(rounded(f16, {2049, 2051, 2049 + 1e-9, 65519, 65520, -1e9}),
                    tensor({2048., 2052., 2050., 65504., kInfinity, -kInfinity}), 0));
  EXPECT_TRUE(close(rounded(f16, {0x1p-24, 0x1p-25, 0x1.8p-24, NAN}),
                    tensor<double>({0x1p-24, 0, 0x1p-23, NAN}), 0));
  EXPECT_TRUE(close(rounded(bf16, {257, 259, 257 + 1e-9, 1e39, NAN}),
                    tensor<double>({256, 260, 258, kInfinity, NAN}), 0));
  EXPECT_EQ(tensor(tg::Float16{0x3E00}).item(), 1.5);
  EXPECT_EQ(tensor(-2.).item<tg::BFloat16>().bits, 0xC000);
}

TEST(Halves, AccumulateInF32) {
  for (const tg::DType dtype : {f16, bf16}) {
    const Tensor ones = tg::ones({4096}, dtype);
    EXPECT_GIVES(tg::sum(ones), tg::full({}, 4096, dtype));
    EXPECT_GIVES(tg::dot(ones, ones), tg::full({}, 4096, dtype));
    EXPECT_GIVES(tg::cumsum(ones)[-1], tg::full({}, 4096, dtype));
    EXPECT_GIVES(tg::norm(ones * 256), tg::full({}, 16384, dtype));
    EXPECT_GIVES(tg::mean(ones * 256), tg::full({}, 256, dtype));
  }
}

TEST(Integers, KeepTheirWidthAndSign) {
  EXPECT_GIVES(tensor<uint8_t>({200, 7}) / tensor<uint8_t>({3, 0}), tensor<uint8_t>({66, 255}));
  EXPECT_GIVES(tensor<int8_t>({-7, 7, -128}) % tensor<int8_t>({3, 0, -1}),
               tensor<int8_t>({-1, 7, 0}));
  EXPECT_GIVES(tg::mod(tensor({-7, 7}), tensor({3, -3})), tensor({2, -2}));
  EXPECT_GIVES(tensor({-8, -8, 8}) >> tensor({1, 32, -1}), tensor({-4, -1, 0}));
  EXPECT_GIVES(tg::shift_right_logical(tensor<int8_t>(-8), 1), tensor<int8_t>(124));
  EXPECT_GIVES(tg::popcount(tensor<int16_t>({-1, 5})), tensor<int16_t>({16, 2}));
  EXPECT_GIVES(tg::leading_zeros(tensor<uint8_t>({0, 5})), tensor<uint8_t>({8, 5}));
  EXPECT_GIVES(tg::convert(tensor<double>({-1, 0x1p63, 1e30, NAN}), u64),
               tensor<uint64_t>({0, 1UL << 63, UINT64_MAX, 0}));
  EXPECT_GIVES(tg::convert(tensor(UINT64_MAX), f32), tensor(0x1p64f));
  EXPECT_GIVES(tg::sum(tensor({1, 5, 7}) > 2), tensor<int64_t>(2));
}

TEST(Floats, RoundAndStep) {
  EXPECT_GIVES(tg::round(tensor({0.5, 1.5, -2.5, 2.6})), tensor({0., 2., -2., 3.}));
  EXPECT_GIVES(tg::remainder(tensor({-7.5, 1e300, 1.}), tensor({2., 7., kInfinity})),
               tensor({-1.5, std::fmod(1e300, 7), 1.}));
  EXPECT_GIVES(tg::bitcast(tg::next_after(tensor({1.f, 0.f, -INFINITY}), -2), u32),
               tensor<uint32_t>({0x3F7FFFFF, 0x80000001, 0xFF7FFFFF}));
  EXPECT_GIVES(tg::reduce_precision(tensor({2049., 2051., 7e4, 1e-5}), 5, 10),
               tensor({2048., 2052., kInfinity, 0.}));
  EXPECT_GIVES(tg::bitcast(tensor(1.f), u16), tensor<uint16_t>({0, 0x3F80}));
  EXPECT_GIVES(tg::floor(tg::log10(tensor({1e3, 1e15, 999.}))), tensor({3., 15., 2.}));
  EXPECT_GIVES(tg::log2(tensor(0x1p29)) == 29, tensor(true));
}

TEST(Complex, HasItsPartsAndBranchCuts) {
  const Tensor z = tensor(3. + 4i);
  EXPECT_GIVES(tg::abs(z), tensor(5.));
  EXPECT_GIVES(tg::sign(z), tensor(0.6 + 0.8i));
  EXPECT_GIVES(tg::conj(z) / z, tensor(-0.28 - 0.96i));
  EXPECT_GIVES(tg::complex(tg::imag(z), tg::real(z)), tensor(4. + 3i));
  EXPECT_GIVES(tg::sqrt(tg::complex(-4., tensor({0., -0.}))), tensor({2i, -2i}));
  EXPECT_GIVES(tg::log(tensor(-1. + 0i)), tensor(std::numbers::pi * 1i));
  EXPECT_GIVES(tg::abs(z * 1e300) * 1e-300 + tg::abs(z * 1e-300) * 1e300, tensor(10.));
  EXPECT_GIVES((z * 1e300) / (z * 1e299), tensor(10. + 0i));
  EXPECT_EQ(to_string(tensor({1.5 - 2i, 3i})), "c128[2] [1.5-2j, 0+3j]");
}

TEST(Complex, WorksAtTheEndsOfTheRange) {
  const auto expect = [](Tensor (*f)(const tg::Operand&), std::complex<float> z,
                         std::complex<double> value) {
    EXPECT_TRUE(close(tg::jit(f)(tensor(z)), tensor(std::complex<float>(value)), 1e-6));
  };
  const std::complex<float> huge(3e38, 3e38);
  expect([](const tg::Operand& z) { return z / z; }, huge, 1);
  expect(tg::sqrt, huge, std::sqrt(std::complex<double>(huge)));
  expect(tg::log, huge, std::log(std::complex<double>(huge)));
  expect(tg::sqrt, 0x1p-148f, 0x1p-74);
  expect(tg::exp, {89, 0.78}, std::exp(std::complex<double>(89, 0.78f)));
}

TEST(Complex, AGradientDescends) {
  const auto distance = [](Tensor z) { return tg::square(tg::abs(z - (1. + 1i))); };
  EXPECT_GIVES(tg::grad(distance)(tensor(3. + 4i)), tensor(4. + 6i));
  EXPECT_REFUSED(tg::grad([](Tensor z) { return z * z; })(tensor(1i)), "take its real part");
}

TEST(Quantized, RoundsAndSaturates) {
  const Tensor x = tensor({-9.f, -0.26f, 0.74f, 200.f});
  const tg::Quantized q = tg::quantize(x, {.dtype = u8, .scale = 0.5, .zero_point = 10});
  EXPECT_TRUE(close(q.values(), tensor<uint8_t>({0, 9, 11, 255})));
  EXPECT_GIVES(tg::dequantize(q), tensor({-5.f, -0.5f, 0.5f, 122.5f}));
  EXPECT_REFUSED(tg::quantize(x, {.scale = 0}), "positive and finite, not 0");
  EXPECT_REFUSED(tg::quantize(x, {.dtype = i32}), "stores i8, u8, i16 or u16");
  EXPECT_REFUSED(tg::quantize(x, {.scale = tg::ones({3}), .axis = 0}),
                 "one for each of its indices");
}

TEST(Quantized, IsAnOperandAndAStructure) {
  const tg::Quantized w(tensor<int16_t>({{1, 2}, {3, 4}}),
                        {.scale = tensor({1.f, 10.f}), .zero_point = tensor({0, 1}), .axis = 1});
  const auto layer = [](const tg::Quantized& weights, Tensor x) { return tg::matmul(x, weights); };
  EXPECT_TRUE(close(on_both_targets(layer, w, tensor({1.f, 1.f})), tensor({4.f, 40.f})));
  EXPECT_GIVES(tg::concatenate({w, w})[3], tensor({3.f, 30.f}));
  // No tensor of floats is stored in between.
  EXPECT_EQ(tg::jit([](const tg::Quantized& q) { return tg::exp(q); })
                .compile(tg::quantize(uniform({999}, -1, 1, 1)))
                .workspace_bytes(),
            0);
}

TEST(Quantized, FitsItsRangeIfNoScaleIsGiven) {
  const Tensor x = uniform({3, 50}, -1, 2, 1) * tensor({{1.}, {100.}, {0.}});
  const Tensor errors = tg::max(tg::abs(tg::quantize(x, {.axis = 0}) - x), 1);
  EXPECT_TRUE(tg::all(errors <= tensor({3., 300., 0.}) / 255 / 2).item<bool>());
}

TEST(Quantized, AFittedRangeLosesNothingThatIsFinite) {
  const auto total = [](Tensor w) { return tg::sum(tg::quantize(w)); };
  EXPECT_GIVES(tg::grad(total)(tensor({-1., .3, 1.})), tg::ones({3}));
  EXPECT_GIVES(tg::quantize(tensor({255., kInfinity, 2.})) + 0, tensor({255., 255., 2.}));
  const Tensor small = tg::convert(tensor({1e-3, 5e-4}), f16);
  EXPECT_GIVES(tg::quantize(small, {.dtype = i16}) + 0, small);
}

TEST(Quantized, RefusesAZeroPointThatItsTypeLacks) {
  EXPECT_REFUSED(tg::quantize(tensor(1.), {.scale = 1, .zero_point = tensor(300)}),
                 "the zero point 300 is not a value of i8");
  EXPECT_REFUSED(tg::quantize(tensor(1.), {.scale = 1, .zero_point = 1.5}), "types_test.cc");
}

TEST(Quantized, ALookupConvertsOnlyWhatItReads) {
  const tg::Quantized table = tg::quantize(uniform({500, 64}, -1, 1, 1), {.axis = 0});
  const auto lookup = [](const tg::Quantized& q, Tensor rows) { return q[rows]; };
  const Tensor rows = tensor({7, 499, 7});
  EXPECT_TRUE(close(on_both_targets(lookup, table, rows), tg::dequantize(table)[rows]));
  EXPECT_LT(tg::jit(lookup).compile(table, rows).workspace_bytes(), 500 * 64);
}

TEST(Quantized, KeepsItsDerivativeInNestedTracesOrSaysWhyNot) {
  const auto inner = [](Tensor y, const tg::Quantized& q) { return y * q; };
  const auto outer = [&](Tensor x) {
    return tg::grad(inner)(tensor(1.), tg::quantize(x, {.scale = 0.5}));
  };
  EXPECT_GIVES(tg::grad(outer)(tensor(0.6)), tensor(1.));
  const auto replaced = [](Tensor x) {
    return tg::sum(tg::map_fields(tg::stop_gradient, tg::quantize(x)));
  };
  EXPECT_REFUSED(tg::grad(replaced)(tensor({1., 2.})), "were replaced");
}

TEST(Quantized, PassesDerivativesStraightThrough) {
  const auto f = [](Tensor x) { return tg::sum(tg::square(tg::quantize(x, {.scale = 0.5}))); };
  EXPECT_GIVES(tg::grad(f)(tensor({0.6, -1.4, 500.})), tensor({1., -3., 0.}));
  // One that outlives its trace is just its integers.
  const tg::Quantized q =
      tg::jit([](Tensor x) { return tg::quantize(x, {.scale = 0.5}); })(tensor(0.6));
  EXPECT_GIVES(q * 2, tensor(1.));
}

}  // namespace
