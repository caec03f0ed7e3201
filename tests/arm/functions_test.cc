// Each op, element type and callee in a library for AArch64, against the reference evaluator.

#include <algorithm>
#include <filesystem>
#include <functional>
#include <limits>

#include "tests/support/emulator.h"
#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;
using Tensors = std::vector<Tensor>;
using X = const Tensor&;
using Function = std::function<Tensors(X)>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The results, each as f64 and a complex one as two.
Function in_doubles(const Function& f) {
  return [f](X x) {
    Tensors all;
    for (X y : f(x)) {
      all.push_back(tg::convert(is_complex(y.dtype()) ? tg::stack({tg::real(y), tg::imag(y)}) : y,
                                DType::f64));
    }
    return all;
  };
}

using Processors = std::vector<std::string>;
using Comparison = testing::AssertionResult (*)(X, X, double);

// Compiles for the first of the processors, and runs on each.
void expect_as_evaluated(const Function& f, X x, const Processors& cpus, Comparison compare,
                         double tolerance) {
  const Tensors expected = tg::jit(in_doubles(f), {.target = tg::Target::reference})(x);
  tg::Library()
      .add("run", in_doubles(f), x)
      .save(emulated_library(), {.cpu = cpus[0], .threads = 3});
  std::vector<std::vector<double>> results;
  std::vector<std::span<std::byte>> outputs;
  outputs.reserve(expected.size());
  for (X y : expected)
    outputs.push_back(std::as_writable_bytes(std::span(results.emplace_back(y.size()))));
  const std::vector<double> input = x.to_vector<double>();
  for (const std::string& cpu : cpus) {
    call_emulated(cpu, {std::as_bytes(std::span(input))}, outputs);
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(compare(tg::tensor(results[i], expected[i].shape()), expected[i], tolerance))
          << "result " << i << " on " << cpu;
    }
  }
}

Tensor awkward_numbers() {
  const Tensor special =
      tg::tensor({0., -0., 1., -1., 0.5, 2.5, -3.5, 1e-40, 1e-310, 65520., 3e9, -3e9, 1e19, -1e30,
                  kInfinity, -kInfinity, kInfinity - kInfinity});
  return tg::concatenate({special, uniform({50}, -1, 1, 1), uniform({50}, -300, 300, 2)});
}

// The frozen graphs have every op and callee between them.
TEST(Arm, RunsTheFrozenGraphs) {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator("tests/frozen/v2")) {
    std::filesystem::path path = entry.path();
    // A library cannot print, and this one's host defines no function.
    if (path.extension() != ".mlir" || contents_of(path).find("tg.print") != std::string::npos ||
        path.stem() == "outside")
      continue;
    SCOPED_TRACE(path);
    const auto f = tg::load<Tensors>(path);
    const tg::NamedArrays arrays = tg::load_arrays(path.replace_extension("safetensors"));
    X x = arrays.at("x");
    X y = arrays.at("y");
    const auto run = [&](X both) {
      Tensors results = f(both[0], both[1]);
      // A bounded result would have further outputs.
      if (path.stem() == "extents")
        std::ranges::transform(results, results.begin(), [](X own) { return tg::sum(own); });
      return results;
    };
    expect_as_evaluated(run, tg::stack({x, y}), {"aarch64"}, close, 1e-12);
    ++count;
  }
  EXPECT_GE(count, 12);
}

// The two architectures differ in what they make of a NaN, and of a number out of range.
TEST(Arm, ConvertsAndComparesExactly) {
  const auto f = [](X x) {
    Tensors all;
    for (const DType dtype : {DType::f16, DType::bf16, DType::f32, DType::f64, DType::i8, DType::u8,
                              DType::i16, DType::i32, DType::u32, DType::i64, DType::u64}) {
      const Tensor a = tg::convert(x, dtype);
      const Tensor b = tg::roll(a, 3, 0);
      all.insert(all.end(), {a, a / b, tg::maximum(a, b), tg::minimum(a, b), a < b, tg::max(a),
                             tg::min(a), tg::max(tg::reshape(a, {9, 13}), 0), tg::argsort(a)});
    }
    return all;
  };
  expect_as_evaluated(f, awkward_numbers(), {"cortex-a72"}, close, 0);
}

TEST(Arm, ComputesTranscendentals) {
  for (const DType dtype : {DType::f32, DType::f64}) {
    const auto f = [&](X wide) {
      const Tensor x = tg::convert(wide, dtype);
      return Tensors{tg::exp(x / 4), tg::log(x),  tg::log1p(x), tg::sin(x),
                     tg::cos(x),     tg::tanh(x), tg::erf(x),   tg::asinh(x),
                     tg::atan(x),    tg::cbrt(x), tg::sqrt(x),  tg::round(x)};
    };
    expect_as_evaluated(f, awkward_numbers(), {"neoverse-n1"}, close,
                        dtype == DType::f32 ? 1e-6 : 1e-14);
  }
}

TEST(Arm, SortsAndTransformsOnSeveralThreads) {
  const auto f = [](X x) {
    return Tensors{tg::sort(tg::reshape(x, {-1})), tg::fft(x), tg::rfft(tg::transpose(x))};
  };
  expect_as_evaluated(f, uniform({101, 240}, -1, 1, 1), {"neoverse-n1"}, close_in_norm, 1e-12);
}

// OpenBLAS would choose other kernels for each. The last two have SVE, and the last has SME too.
Processors kinds() { return {"aarch64", "cortex-a72", "neoverse-n1", "neoverse-v1", "max"}; }

class Lapack : public testing::TestWithParam<DType> {
 protected:
  static void expect_on_each_kind(const Function& f, const tg::Shape& shape) {
    expect_as_evaluated([&](X x) { return f(tg::convert(x, GetParam())); },
                        uniform(shape, -1, 1, 1), kinds(), close_in_norm,
                        GetParam() == DType::f32 ? 1e-5 : 1e-12);
  }
};

Tensor dominant(X noise) {
  return noise + tg::convert(12 * tg::eye(noise.shape()[0]), noise.dtype());
}

TEST_P(Lapack, FactorsRealAndComplexMatrices) {
  const auto f = [](X parts) {
    Tensors all;
    for (X noise : {parts[0], tg::complex(parts[0], parts[1])}) {
      const Tensor a = dominant(noise);
      const Tensor positive = tg::matmul(a, adjoint(a));
      all.insert(all.end(),
                 {tg::cholesky(positive), tg::solve(a, noise), tg::abs(tg::qr(a).r), tg::svd(a).s,
                  tg::pinv(a), tg::hermitian_sqrt(positive), tg::sort(tg::abs(tg::eig(a).values))});
    }
    return all;
  };
  expect_on_each_kind(f, {2, 24, 24});
}

// The runtime shares these among its threads, and calls BLAS for the parts.
TEST_P(Lapack, FactorsTallAndLargeMatrices) {
  const auto f = [](X tall) {
    const Tensor square = dominant(tg::reshape(tall, {144, 144}) / 4);
    const auto total = [](X a) { return tg::sum(tg::cholesky(a)); };
    return Tensors{tg::pinv(tall), tg::abs(tg::qr(tall).r), tg::lu(square).factors,
                   tg::grad(total)(square + tg::transpose(square))};
  };
  expect_on_each_kind(f, {1296, 16});
}

INSTANTIATE_TEST_SUITE_P(Arm, Lapack, testing::Values(DType::f32, DType::f64));

TEST(Arm, DividesByComplexPivotsAtTheEndsOfTheRange) {
  const auto f = [](X parts) {
    const Tensor a = tg::complex(parts[0] + 12 * tg::eye(20), parts[1]);
    return Tensors{tg::lu(a * 0x1p-1025).factors, tg::triangular_solve(a * 0x1p1019, a * 0x1p1000)};
  };
  expect_as_evaluated(f, uniform({2, 20, 20}, -1, 1, 1), {"aarch64"}, close_in_norm, 1e-12);
}

TEST(Arm, ReportsAFailedCheck) {
  const auto f = [](X a) { return tg::validate_nonsingular(a); };
  tg::Library().add("run", f, tg::zeros({1, 1})).save(emulated_library(), {.cpu = "aarch64"});
  const std::vector<std::byte> zero(sizeof(double));
  std::vector<std::byte> result(sizeof(double));
  EXPECT_THAT([&] { call_emulated("aarch64", {zero}, {result}); },
              testing::ThrowsMessage<std::runtime_error>(
                  testing::ContainsRegex("the call failed: .*functions_test.cc.*has a zero")));
}

}  // namespace
