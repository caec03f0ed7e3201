// Random scans of stencils against the reference evaluator, for a processor whose caches are so
// small that they are tiled through time.

#include <array>
#include <functional>
#include <random>

#include "compiler/driver/dump.h"
#include "compiler/reference/evaluator.h"
#include "frontends/files/graph_file.h"
#include "tests/support/random_support.h"
#include "tests/support/support.h"

namespace {

using tg::Range;
using tg::Shape;
using tg::Tensor;
using Tensors = std::vector<Tensor>;
using X = const Tensors&;

// Returns how many of the program's scans are tiled through time.
int expect_agreement(const std::function<Tensors(X)>& f, const std::vector<Shape>& shapes,
                     int threads) {
  Tensors x;
  std::vector<tg::Array> arguments;
  for (const Shape& shape : shapes) {
    x.push_back(uniform(shape, -1, 1, x.size()));
    arguments.push_back(tg::Array::copy_of(tg::DType::f64, shape, x.back().data<double>().data()));
  }
  tg::save(scratch_file("graph.mlirbc"), f, x);
  const tg::ir::Graph graph = tg::files::load_graph(scratch_file("graph.mlirbc"), "").value();
  tg::TargetInfo target = tg::TargetInfo::of({.threads = threads}).value();
  target.cpu_schedule.tile_bytes = 512;
  target.cpu_schedule.fewest_rows_in_lanes = 4;
  target.cpu_schedule.fewest_bytes_tiled_through_time = 0;
  EXPECT_TRUE(
      tg::agree(tg::driver::Executable::load(graph.entry(), target).value().run(arguments).value(),
                tg::reference::evaluate(graph.entry(), arguments).value()));
  const std::string plan =
      tg::driver::dump(graph.entry(), tg::driver::Stage::kFused, target).value();
  int count = 0;
  for (size_t at = 0; (at = plan.find("tiled through", at)) != std::string::npos; ++at) ++count;
  return count;
}

// `u`, moved along its first axis, with zeros where it has left.
Tensor shifted(const Tensor& u, int64_t rows) {
  const Tensor zeros = tg::zeros_like(u[Range{0, std::abs(rows)}]);
  return rows > 0 ? tg::concatenate({zeros, u[Range{0, -rows}]})
                  : tg::concatenate({u[Range{.start = -rows}], zeros});
}

// Two fields, with a coefficient for each place and an amplitude for each step.
Tensors random_step(X fields, const Tensor& coefficient, const Tensor& amplitude, int seed) {
  std::mt19937 random(seed);
  Tensors values = fields;
  for (uint64_t left = 2 + random() % 3; left > 0; --left) {
    const Tensor a = values.back();
    const Tensor b = values[random() % values.size()];
    const int64_t distance = std::array{-3, -1, 1, 2}[random() % 4];
    switch (random() % 6) {
      case 0: values.push_back(tg::tanh(tg::roll(a, distance, 0) - a) + b / 2); break;
      case 1: values.push_back(tg::roll(a, distance, -1) * coefficient + b / 2); break;
      case 2: values.push_back(tg::sin(shifted(a, distance) + a) * b); break;
      case 3: values.push_back(a / 2 + tg::exp(-amplitude * amplitude) * coefficient); break;
      case 4: values.push_back(tg::roll(b, distance, 0) / 2 - a * coefficient); break;
      default: {
        const Tensor inner = tg::sin(a[Range{.start = 2}] - b[Range{0, -2}]);
        values.push_back(tg::concatenate({a[Range{0, 1}], inner, b[Range{.start = -1}]}));
      }
    }
  }
  return {values.back(), values[random() % (values.size() - 1)]};
}

TEST(TimeTiling, ChangesNoResultOfRandomStencils) {
  const std::array<Shape, 4> grids = {{{1531}, {203, 5}, {96, 40}, {75, 3, 4}}};
  const int programs = tg::program_count(36);
  int tiled = 0;
  for (int seed = 0; seed < programs; ++seed) {
    SCOPED_TRACE(seed);
    const auto run = [&](X x) {
      const auto step = [&](X fields, const Tensor& amplitude) {
        const Tensors after = random_step(fields, x[2], amplitude, seed);
        return std::pair(after, after[0]);
      };
      auto [last, all] = tg::scan(step, Tensors{x[0], x[1]}, x[3], {.reverse = seed % 5 == 0});
      last.push_back(all);
      return last;
    };
    const auto gradient = [&](X x) {
      const auto loss = [&](X own) {
        return tg::sum(tg::sin(run({own[0], own[1], own[2], x[3]})[0]));
      };
      return tg::grad(loss)(Tensors{x[0], x[1], x[2]});
    };
    const Shape& grid = grids[seed % grids.size()];
    tiled += expect_agreement(seed % 3 == 0 ? std::function<Tensors(X)>(gradient) : run,
                              {grid, grid, grid, {6 + seed % 7}}, 1 + seed / 4 % 3);
  }
  EXPECT_GT(tiled, programs / 2);
}

TEST(TimeTiling, LeavesAScanWhoseStepsNeedTheWholeGrid) {
  using Step = Tensor (*)(const Tensor&);
  for (const Step step : std::to_array<Step>({
           [](const Tensor& u) { return u - tg::mean(u * u); },
           [](const Tensor& u) { return u / 2 + tg::transpose(u) * u; },
           [](const Tensor& u) { return u / 2 + u[Range{.step = -1}] * u; },
           [](const Tensor& u) { return u / 2 + tg::roll(u, 45, 0) * u; },
           [](const Tensor& u) { return u / 2 + u[7] * u; },
       })) {
    const auto run = [&](X x) {
      return Tensors{
          tg::for_loop(0, 5, [&](const Tensor&, const Tensor& u) { return step(u); }, x[0])};
    };
    EXPECT_EQ(expect_agreement(run, {{90, 90}}, 2), 0);
  }
}

}  // namespace
