#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <limits>
#include <memory>
#include <new>
#include <numbers>
#include <random>
#include <string>
#include <vector>

#include "runtime/cpu/fft/fft.h"

namespace tangram::runtime {
namespace {

using Exact = std::complex<long double>;
using Values = std::vector<std::complex<double>>;
using enum FftKind;

constexpr std::array kKinds{kForward, kBackward, kRealToComplex, kComplexToReal};
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// Bytes at `shift` past a multiple of 64, between guards. As floats they all start as NaN.
class Guarded {
 public:
  Guarded(size_t size, size_t shift, size_t guard)
      : first_(guard + shift),
        last_(first_ + size),
        end_(last_ + guard),
        bytes_(static_cast<std::byte*>(operator new(end_, kAlignment))) {
    std::fill_n(bytes_.get(), end_, kMark);
  }

  template <typename T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(bytes_.get() + first_);
  }
  bool is_intact() const {
    const auto is_marked = [](std::byte b) { return b == kMark; };
    return std::all_of(bytes_.get(), data(), is_marked) &&
           std::all_of(bytes_.get() + last_, bytes_.get() + end_, is_marked);
  }

 private:
  static constexpr std::align_val_t kAlignment{64};
  static constexpr std::byte kMark{0xff};
  struct Free {
    void operator()(std::byte* bytes) const { operator delete(bytes, kAlignment); }
  };

  size_t first_;
  size_t last_;
  size_t end_;
  std::unique_ptr<std::byte, Free> bytes_;
};

int64_t length_in(const FftJob& job) {
  return job.kind == kComplexToReal ? job.length / 2 + 1 : job.length;
}
int64_t length_out(const FftJob& job) {
  return job.kind == kRealToComplex ? job.length / 2 + 1 : job.length;
}
int64_t place_of(const FftJob& job, int64_t length, int64_t line, int64_t i) {
  return (line / job.inner * length + i) * job.inner + line % job.inner;
}

template <typename T>
Values run_as(const FftJob& job, const Values& input, auto entry) {
  constexpr size_t kGuard = 256;
  const std::vector<std::byte> bytes = fft_tables(job);
  // What is only read has no guards, so that AddressSanitizer sees a read beyond it.
  const Guarded tables(bytes.size(), 0, 0);
  std::ranges::copy(bytes, tables.data());
  const Guarded re(input.size() * sizeof(T), sizeof(T), 0);
  const Guarded im(input.size() * sizeof(T), 3 * sizeof(T), 0);
  for (size_t i = 0; i < input.size(); ++i) {
    re.data<T>()[i] = input[i].real();
    im.data<T>()[i] = input[i].imag();
  }
  Values output(job.outer * length_out(job) * job.inner);
  const Guarded re_out(output.size() * sizeof(T), 3 * sizeof(T), kGuard);
  const Guarded im_out(output.size() * sizeof(T), sizeof(T), kGuard);
  const Guarded scratch(fft_scratch_bytes(job), 0, kGuard);

  std::vector<const void*> operands{re.data(), im.data(), tables.data()};
  if (job.kind == kRealToComplex) operands = std::vector<const void*>{re.data(), tables.data()};
  std::vector<void*> results{re_out.data(), im_out.data()};
  if (job.kind == kComplexToReal) results = std::vector<void*>{re_out.data()};
  entry(&job, operands.data(), results.data(), scratch.data());

  EXPECT_TRUE(re_out.is_intact() && im_out.is_intact() && scratch.is_intact());
  for (size_t i = 0; i < output.size(); ++i)
    output[i] = {re_out.data<T>()[i], job.kind == kComplexToReal ? 0 : im_out.data<T>()[i]};
  return output;
}

Values run(const FftJob& job, const Values& input) {
  const bool is_wide = job.vector_bytes == 32;
  return job.is_double
             ? run_as<double>(job, input, is_wide ? tangram_fft_f64_256 : tangram_fft_f64_128)
             : run_as<float>(job, input, is_wide ? tangram_fft_f32_256 : tangram_fft_f32_128);
}

// Each is exactly a float.
Values random_values(int64_t count) {
  std::mt19937 random(count);
  std::uniform_real_distribution<float> uniform(-1, 1);
  Values values(count);
  for (auto& z : values) z = {uniform(random), uniform(random)};
  return values;
}

Values random_input(const FftJob& job) {
  return random_values(job.outer * length_in(job) * job.inner);
}

// exp(∓2πi k/n) for each k, as a product of two roots because sines in long double are slow.
std::vector<Exact> roots_for(const FftJob& job) {
  constexpr int64_t kRun = 256;
  const int sign = job.kind == kForward || job.kind == kRealToComplex ? -1 : 1;
  std::vector<Exact> roots(job.length);
  for (int64_t k = 0; k < job.length; ++k) {
    roots[k] = k < kRun || k % kRun == 0
                   ? std::polar(1.0L, sign * 2 * std::numbers::pi_v<long double> * k / job.length)
                   : roots[k - k % kRun] * roots[k % kRun];
  }
  return roots;
}

// What element j of the input adds to an output, given their root.
Exact term(const FftJob& job, int64_t j, Exact x, Exact root) {
  if (job.kind == kRealToComplex) return x.real() * root;
  if (job.kind != kComplexToReal) return x * root;
  return j == 0 || 2 * j == job.length ? x.real() * root.real() : 2 * (x * root).real();
}

std::string describe(const FftJob& job) {
  return (testing::Message() << "kind " << static_cast<int>(job.kind) << " of [" << job.outer
                             << ", " << job.length << ", " << job.inner << "] on " << job.threads)
      .GetString();
}

// Holds every `step`th element of the output against the definition. Zeros of the input are free.
void expect_transform(const FftJob& job, const Values& input, int64_t step) {
  SCOPED_TRACE(describe(job));
  const Values output = run(job, input);
  const std::vector<Exact> roots = roots_for(job);
  long double error = 0;
  long double size = 0;
  int64_t k = 0;
  for (int64_t line = 0; line < job.outer * job.inner; ++line, k -= length_out(job)) {
    std::vector<std::pair<int64_t, Exact>> terms;
    for (int64_t j = 0; j < length_in(job); ++j) {
      const Exact x = input[place_of(job, length_in(job), line, j)];
      if (x != 0.0L) terms.emplace_back(j, x);
    }
    for (; k < length_out(job); k += step) {
      Exact sum = 0;
      for (const auto& [j, x] : terms) sum += term(job, j, x, roots[j * k % job.length]);
      error += std::norm(sum - Exact(output[place_of(job, length_out(job), line, k)]));
      size += std::norm(sum);
    }
  }
  const double epsilon = job.is_double ? 0x1p-52 : 0x1p-23;
  EXPECT_LE(std::sqrt(error), (1 + std::log2(job.length) / 4) * epsilon * std::sqrt(size));
}

struct Shape {
  int64_t outer;
  int64_t length;
  int64_t inner;
};

// Smooth, with a large radix and by convolution, each even and odd: whole and split, in rows and in
// columns, and with threads across lines and within one.
constexpr auto kShapes = std::to_array<Shape>({
    {19, 128, 1},  {1, 256, 45},  {3, 512, 17}, {9, 2048, 1}, {17, 105, 3},  {8, 194, 1},
    {2, 143, 9},   {16, 101, 1},  {1, 202, 37}, {11, 257, 5}, {1, 1000, 1},  {1, 1024, 1},
    {1, 1155, 1},  {1, 1009, 1},  {1, 2018, 2}, {1, 9409, 1}, {13, 8400, 1}, {1, 16384, 2},
    {1, 19683, 1}, {1, 49152, 1}, {3, 4099, 1}, {1, 8209, 1}, {1, 16418, 1}, {700, 12, 3},
});

struct Variant {
  bool is_double;
  int64_t vector_bytes;
};

class FftKernel : public testing::TestWithParam<Variant> {
 protected:
  void SetUp() override {
    if (GetParam().vector_bytes == 32 &&
        !(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")))
      GTEST_SKIP() << "The processor lacks AVX2 or FMA.";
  }

  static FftJob job_for(FftKind kind, Shape shape, int64_t threads = 1) {
    return {kind,    GetParam().is_double,   shape.outer, shape.length, shape.inner,
            threads, GetParam().vector_bytes};
  }
};

TEST_P(FftKernel, ShortLinesMatchTheDefinition) {
  for (const FftKind kind : kKinds) {
    for (int64_t n = 1; n <= 70; ++n) {
      for (const Shape shape : {Shape{1, n, 1}, {9, n, 1}, {3, n, 3}, {1, n, 11}}) {
        const FftJob job = job_for(kind, shape);
        expect_transform(job, random_input(job), 1);
      }
    }
  }
}

TEST_P(FftKernel, LongerLinesMatchTheDefinitionInASample) {
  for (const FftKind kind : kKinds) {
    for (const Shape shape : kShapes) {
      const FftJob job = job_for(kind, shape, 3);
      constexpr int64_t kSamples = 24;
      const int64_t count = job.outer * length_out(job) * job.inner;
      expect_transform(job, random_input(job), std::min(count / kSamples, job.length) | 1);
    }
  }
}

TEST_P(FftKernel, ImpulsesBecomeWaves) {
  std::vector<Shape> shapes(kShapes.begin(), kShapes.end());
  shapes.insert(shapes.end(), {{1, 1 << 18, 1}, {1, 65537, 1}});
  for (const FftKind kind : kKinds) {
    for (const Shape shape : shapes) {
      const FftJob job = job_for(kind, shape, 3);
      const int64_t n = length_in(job);
      Values input(job.outer * n * job.inner);
      for (int64_t line = 0; line < job.outer * job.inner; ++line) {
        input[place_of(job, n, line, n - 1)] = {1, 2};
        input[place_of(job, n, line, (n / 3 + line) % n)] = {-3, 1};
      }
      expect_transform(job, input, 1);
    }
  }
}

TEST_P(FftKernel, ThreadsChangeNoBit) {
  for (const FftKind kind : kKinds) {
    for (const Shape shape : kShapes) {
      const FftJob job = job_for(kind, shape, 3);
      const Values input = random_input(job);
      EXPECT_TRUE(run(job, input) == run(job_for(kind, shape, 1), input)) << describe(job);
    }
  }
}

TEST_P(FftKernel, NanStaysInItsLine) {
  for (const FftKind kind : kKinds) {
    for (const Shape shape : kShapes) {
      const FftJob job = job_for(kind, shape);
      const int64_t lines = job.outer * job.inner;
      if (lines == 1) continue;
      Values input = random_input(job);
      const Values clean = run(job, input);
      for (int64_t line = 0; line < lines; line += 2)
        input[place_of(job, length_in(job), line, 1)] = kNan;
      const Values output = run(job, input);
      int64_t wrong = 0;
      for (int64_t line = 0; line < lines; ++line) {
        for (int64_t k = 0; k < length_out(job); ++k) {
          const int64_t place = place_of(job, length_out(job), line, k);
          wrong += (output[place] == clean[place]) == (line % 2 == 0);
        }
      }
      EXPECT_EQ(wrong, 0) << describe(job);
    }
  }
}

TEST_P(FftKernel, BinsThatAreTheirOwnMirrorsAreReal) {
  for (const Shape shape : kShapes) {
    const FftJob forward = job_for(kRealToComplex, shape);
    const FftJob backward = job_for(kComplexToReal, shape);
    Values bins = run(forward, random_input(forward));
    const Values clean = run(backward, bins);
    for (int64_t line = 0; line < shape.outer * shape.inner; ++line) {
      for (int64_t k = 0; 2 * k <= shape.length; k += (shape.length + 1) / 2) {
        auto& bin = bins[place_of(forward, length_out(forward), line, k)];
        EXPECT_EQ(bin.imag(), 0) << describe(forward);
        bin.imag(kNan);
      }
    }
    EXPECT_TRUE(run(backward, bins) == clean) << describe(backward);
  }
}

TEST_P(FftKernel, LongSmoothLinesHaveSmallTables) {
  for (const FftKind kind : kKinds)
    EXPECT_LT(fft_tables(job_for(kind, {1, 1 << 20, 1})).size(), 256 << 10);
}

INSTANTIATE_TEST_SUITE_P(, FftKernel,
                         testing::Values(Variant{false, 16}, Variant{true, 16}, Variant{false, 32},
                                         Variant{true, 32}),
                         [](const testing::TestParamInfo<Variant>& info) {
                           return (info.param.is_double ? "f64_" : "f32_") +
                                  std::to_string(8 * info.param.vector_bytes);
                         });

}  // namespace
}  // namespace tangram::runtime
