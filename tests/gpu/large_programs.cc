// Programs large enough for each way in which the GPU shares work out, against the CPU.

#include <functional>
#include <limits>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Shape;
using tg::Tensor;
using X = const Tensor&;

template <typename F>
auto on_gpu(F f) {
  return tg::jit(std::move(f), {.target = tg::Target::cuda});
}

class Gpu : public testing::Test {
 protected:
  template <typename F, typename... Args>
  static void expect_agreement(const F& f, const Args&... x) {
    const Tensor expected = tg::jit(f)(x...);
    EXPECT_TRUE(
        close(on_gpu(f)(x...), expected, size_of(real_of(expected.dtype())) == 8 ? 1e-11 : 1e-4));
  }
};

TEST_F(Gpu, ReducesRowsAndColumns) {
  for (const Shape& shape :
       {Shape{3, 9001}, {9001, 3}, {301, 67}, {37, 600}, {5, 7}, {1, 70000}, {40, 11, 50}}) {
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      SCOPED_TRACE(testing::PrintToString(shape) + " along " + std::to_string(axis));
      expect_agreement([&](X x) { return tg::sum(x * x, axis) + tg::max(x, axis); },
                       uniform(shape, -1, 1, 1));
    }
  }
}

TEST_F(Gpu, ReducesEveryType) {
  for (DType dtype : {DType::i8, DType::u16, DType::i32, DType::u64, DType::f16, DType::f32}) {
    const Tensor x = uniform({70, 300}, 0, 120, 1, dtype);
    expect_agreement([](X y) { return tg::max(y, 0); }, x);
    expect_agreement([](X y) { return tg::min(y, 1); }, x);
    expect_agreement([](X y) { return tg::any(y == 7, 0); }, x);
  }
}

TEST_F(Gpu, KeepsARowWithItsBlockOrItsThread) {
  const auto normalized = [](X x) {
    const Tensor y = tg::erf(x - tg::mean(x, -1, {.keep_dims = true}));
    return tg::sum(tg::sin(tg::softmax(y) * y));
  };
  for (const Shape& shape : {Shape{70, 130}, {900, 7}, {64, 4200}, {8195, 18}})
    expect_agreement(tg::grad(normalized), uniform(shape, -1, 1, 1));
}

TEST_F(Gpu, LoadsVectorsOnlyWhereTheyAreAligned) {
  const Tensor x = uniform({50, 204}, -1, 1, 1, DType::f32);
  for (int64_t first : {0, 1, 2, 4}) {
    expect_agreement(
        [&](X y) {
          return tg::exp(y[{tg::ellipsis, tg::Range{first, first + 200}}]) *
                 y[{tg::ellipsis, tg::Range{0, 1}}];
        },
        x);
  }
  const std::span<const float> memory = x.data<float>();
  expect_agreement([](X y) { return y * y; }, tg::view(memory.subspan(1, 8000)));
}

TEST_F(Gpu, ScattersByAtomics) {
  const Tensor places = uniform({6000}, 0, 41, 1, DType::i32);
  for (DType dtype : {DType::i8, DType::u16, DType::i64, DType::f32, DType::f64}) {
    const Tensor updates = uniform({6000}, 0, 100, 2, dtype);
    const Tensor x = uniform({41}, 40, 60, 3, dtype);
    for (tg::Combine combine :
         {tg::Combine::add, tg::Combine::max, tg::Combine::min, tg::Combine::set})
      expect_agreement([&](X y) { return tg::scatter(y, places, updates, {.combine = combine}); },
                       x);
  }
}

// Rows that share a tile, fill one, and need one merge or more. Many keys are equal.
TEST_F(Gpu, SortsRowsOfAnyLength) {
  for (const Shape& shape : {Shape{300, 7}, {5, 1024}, {3, 2500}, {2, 4097}, {1, 16500}}) {
    SCOPED_TRACE(testing::PrintToString(shape));
    const Tensor drawn = uniform(shape, -9, 900, 1, DType::i64);
    const Tensor x = tg::select(drawn > 800, tg::tensor(INT64_MAX), drawn);
    expect_agreement([](X y) { return tg::argsort(y); }, x);
    for (const int64_t count : {int64_t{5}, shape[1] / 2})
      expect_agreement([&](X y) { return tg::top_k(y, count).second; }, x);
  }
}

TEST_F(Gpu, AccumulatesAlongEachAxis) {
  for (const Shape& shape : {Shape{3, 2500}, {17, 5, 33}, {6, 16400}}) {
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      SCOPED_TRACE(testing::PrintToString(shape) + " along " + std::to_string(axis));
      const Tensor x = uniform(shape, -900, 900, 1, DType::i32);
      expect_agreement([&](X y) { return tg::cumsum(y * 0.5, axis); }, x);
      expect_agreement([&](X y) { return tg::cummax(y, axis) - tg::cummin(y, axis); }, x);
    }
  }
}

TEST_F(Gpu, HasPrefixSumsThatNeverDecreaseOverTermsThatAreNotNegative) {
  const Tensor terms = tg::maximum(uniform({20, 1000}, -1, 1, 1, DType::f32), 0);
  const Tensor sums = on_gpu([](X y) { return tg::cumsum(y, 1); })(terms);
  const Tensor steps =
      sums[{tg::ellipsis, tg::Range{.start = 1}}] - sums[{tg::ellipsis, tg::Range{.stop = -1}}];
  EXPECT_EQ(tg::min(steps).item(), 0);
}

// Each element of the carry needs its neighbour, so the carry has two places.
TEST_F(Gpu, AlternatesTheCarriesOfNestedScans) {
  const auto step = [](X state, X row) { return tg::roll(state, 1, 0) * row + state; };
  const auto loss = [&](X all) {
    const auto sweep = [&](X state, X rows) { return tg::roll(tg::fold(step, state, rows), 2, 0); };
    return tg::sum(tg::square(tg::fold(sweep, all[0][0], all)));
  };
  for (const Shape& shape : {Shape{2, 3, 4101}, {3, 2, 4101}, {3, 3, 9}})
    expect_agreement(tg::grad(loss), uniform(shape, 0.5, 1, 1));
}

TEST_F(Gpu, RunsLoopsAndBranchesOfSeveralKernels) {
  const auto step = [](X state, X row) {
    const auto halved = [](X y) { return y / 2; };
    const auto is_large = [](X y) { return tg::max(tg::abs(y)) > 1; };
    const Tensor mixed = tg::cond(
        row[0] > 0, [&] { return state + row; }, [&] { return tg::roll(state, 1, 0) - row * 3; });
    return tg::while_loop(is_large, halved, mixed, {.max_trips = 3});
  };
  const auto loss = [&](X rows) { return tg::sum(tg::square(tg::fold(step, rows[0], rows))); };
  const Tensor rows = uniform({4, 4101}, -1, 1, 1);
  expect_agreement(tg::grad(loss), rows);
  EXPECT_REFUSED(on_gpu(tg::grad(loss))(rows * 100), "trips");
}

TEST_F(Gpu, TakesMoreTensorsThanAKernelHasParameters) {
  for (const Shape& shape : {Shape{}, {70, 60}}) {
    const std::vector<Tensor> x(600, uniform(shape, 1, 2, 1));
    const auto sums = [](const std::vector<Tensor>& all) {
      std::vector<Tensor> results;
      for (size_t i = 0; i < all.size(); i += 2) results.push_back(all[i] + all[i + 1] * all[0]);
      return results;
    };
    EXPECT_TRUE(close(on_gpu(sums)(x).back(), x[0] + x[0] * x[0]));
  }
}

Tensor scaled_columns(X a, X factors) { return a * tg::expand_dims(factors, -2); }

TEST_F(Gpu, FactorsBadlyScaledMatrices) {
  const auto spectrum = on_gpu([](X a) { return tg::sort(tg::abs(tg::eig(a).values)); });
  EXPECT_TRUE(
      close(spectrum(tg::tensor({{1.0F, 1e8F}, {1e-8F, 1.0F}})), tg::tensor({0.0F, 2.0F}), 1e-6));
  // The companion matrix of (x - 1) … (x - 14).
  constexpr int64_t kRoots = 14;
  std::vector<double> polynomial = {1};
  for (int root = 1; root <= kRoots; ++root) {
    polynomial.push_back(0);
    for (int i = root; i > 0; --i) polynomial[i] -= root * polynomial[i - 1];
  }
  const Tensor companion = tg::concatenate({-tg::tensor(std::span(polynomial).subspan(1), {1, -1}),
                                            tg::eye(kRoots - 1, {.columns = kRoots})});
  EXPECT_TRUE(close(spectrum(companion), tg::convert(tg::iota({kRoots}) + 1, DType::f64), 1e-4));
  const auto residual = [](X a) {
    const auto [values, vectors] = tg::eig(a);
    return tg::max(tg::abs(tg::matmul(a, vectors) - vectors * values)) / tg::max(tg::abs(a));
  };
  EXPECT_LT(on_gpu(residual)(companion).item(), 1e-14);

  using C = std::complex<float>;
  const Tensor faint = tg::tensor({{C(1, 1), C(3e-44, 1e-44)}, {C(2, 0), C(1e-44, 2e-44)}});
  EXPECT_TRUE(close(on_gpu([](X a) { return tg::norm(tg::qr(a).q, 0); })(faint),
                    tg::ones({2}, DType::f32), 1e-6));
}

TEST_F(Gpu, ReadsACapturedViewAnew) {
  std::vector<double> factor = {1};
  const auto f = on_gpu([v = tg::view(factor)](X x) { return x * v; });
  EXPECT_EQ(f(tg::tensor(3.0)).item(), 3);
  factor[0] = 2;
  EXPECT_EQ(f(tg::tensor(3.0)).item(), 6);
}

// 112 rows go to cuSOLVER, and 20 to a block.
TEST_F(Gpu, FactorsLargeMatrices) {
  // A factorization's rounding follows the matrix's norm.
  const auto expect_near = [](const auto& f, X a) {
    const double tolerance = size_of(real_of(a.dtype())) == 8 ? 1e-11 : 1e-4;
    EXPECT_TRUE(close_in_norm(on_gpu(f)(a), tg::jit(f)(a), tolerance));
  };
  for (DType dtype : {DType::f32, DType::f64, DType::c64, DType::c128}) {
    for (const int64_t n : {20, 112}) {
      SCOPED_TRACE(std::string(name_of(dtype)) + " " + std::to_string(n));
      const Tensor shift = tg::eye(n, {.dtype = dtype}) * n;
      Tensor a = uniform({2, n, n}, -1, 1, 1, dtype);
      a = tg::concatenate({a, a[{tg::Range{0, 1}}] * std::numeric_limits<double>::infinity()});
      expect_near([&](X y) { return tg::cholesky(y + shift); }, a);
      expect_near([&](X y) { return tg::inverse(tg::reverse(y + shift, 1)); }, a);
      expect_near([](X y) { return tg::hermitian_exp(y / 4); }, a);
      for (const Shape& shape : {Shape{n + 9, n}, {n, n + 9}}) {
        const Tensor b = uniform(shape, -1, 1, 2, dtype);
        expect_near([](X y) { return tg::qr(y).q; }, b);
        expect_near(
            [](X y) {
              const auto [u, s, vh] = tg::svd(y);
              return tg::matmul(scaled_columns(u, s * s), vh);
            },
            b);
      }
    }
  }
}

}  // namespace
