// The gradient of a triangle mesh's elastic energy: with det and inverse of its 2×2 matrices, and
// with those written out.

#include <benchmark/benchmark.h>
#include <tangram/tangram.h>

#include <cmath>
#include <cstdint>
#include <vector>

namespace {

namespace tg = tangram;
using tg::Tensor;

constexpr std::int64_t kSide = 200;

struct Library {
  static Tensor det(const Tensor& a) { return tg::det(a); }
  static Tensor inverse(const Tensor& a) { return tg::inverse(a); }
};

struct WrittenOut {
  static Tensor at(const Tensor& a, int i, int j) { return a[{tg::ellipsis, i, j}]; }
  static Tensor det(const Tensor& a) {
    return at(a, 0, 0) * at(a, 1, 1) - at(a, 0, 1) * at(a, 1, 0);
  }
  static Tensor inverse(const Tensor& a) {
    const Tensor adjugate = tg::stack(
        {tg::stack({at(a, 1, 1), -at(a, 0, 1)}, 1), tg::stack({-at(a, 1, 0), at(a, 0, 0)}, 1)}, 1);
    return adjugate / det(a)[{tg::ellipsis, tg::new_axis, tg::new_axis}];
  }
};

// Each triangle's two edges from its first corner, as rows.
Tensor edges(const Tensor& points, const Tensor& triangles) {
  const Tensor corners = points[triangles];
  return corners[{tg::Range{}, tg::Range{1, 3}}] - corners[{tg::Range{}, tg::Range{0, 1}}];
}

// Neo-Hookean.
template <typename Matrices>
Tensor energy(const Tensor& points, const Tensor& rest, const Tensor& triangles) {
  const Tensor shape = edges(rest, triangles);
  const Tensor deformation = tg::matmul(Matrices::inverse(shape), edges(points, triangles));
  const Tensor growth = tg::log(Matrices::det(deformation));
  const Tensor density = tg::sum(deformation * deformation, {1, 2}) / 2 - growth + growth * growth;
  return tg::sum(density * Matrices::det(shape) / 2);
}

template <typename Matrices>
void gradient(benchmark::State& state) {
  std::vector<double> rest;
  std::vector<double> points;
  std::vector<std::int32_t> triangles;
  for (std::int32_t i = 0; i < kSide * kSide; ++i) {
    const auto [row, column] = std::div(std::int64_t{i}, kSide);
    for (const std::int64_t coordinate : {column, row}) {
      rest.push_back(static_cast<double>(coordinate));
      points.push_back(rest.back() + 0.1 * std::sin(static_cast<double>(rest.size())));
    }
    const std::int32_t above = i + kSide;
    if (row + 1 < kSide && column + 1 < kSide)
      triangles.insert(triangles.end(), {i, i + 1, above, i + 1, above + 1, above});
  }
  const Tensor example = tg::zeros({kSide * kSide, 2});
  const tg::Executable code =
      tg::jit(tg::value_and_grad(energy<Matrices>))
          .compile(example, example, tg::zeros({std::ssize(triangles) / 3, 3}, tg::DType::i32));
  double value = 0;
  std::vector<double> forces(points.size());
  for ([[maybe_unused]] auto iteration : state)
    code.run({points, rest, triangles}, {value, forces});
  state.counters["energy"] = value;
}

BENCHMARK(gradient<Library>)->Unit(benchmark::kMicrosecond)->UseRealTime();
BENCHMARK(gradient<WrittenOut>)->Unit(benchmark::kMicrosecond)->UseRealTime();

}  // namespace

BENCHMARK_MAIN();
