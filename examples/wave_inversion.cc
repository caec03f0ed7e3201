// Finds the speed of sound in a medium from a wave that has crossed it. Each rank has some rows of
// the grid, and the gradient flows back through their exchanges of halos.
//
// Usage: mpirun -n 4 wave_inversion [SIZE STEPS ITERATIONS]

#include <tangram/in_place.h>

#include <cstdio>
#include <exception>
#include <string>

#include "examples/across_ranks.h"

namespace across_ranks {
namespace {

bool invert(int size, int steps, int iterations) {
  const Survey all = make_survey(size, steps);
  const Survey own = dist::shard(all);
  const Tensor guess = zeros_like(all.source) + kBackground;

  const double error =
      relative_error(dist::all_gather(tg::grad(shared_misfit)(dist::shard(guess), own)),
                     tg::grad(misfit)(guess, all));
  if (dist::rank() == 0)
    std::printf("%d ranks; their gradient differs from one rank's by %.1e\n", dist::size(), error);

  const tg::Optimizer optimizer = tg::adam({.rate = 0.003});
  tg::Training<Tensor> state = optimizer.init(dist::shard(guess));
  const auto step = tg::jit_in_place([&](tg::Training<Tensor>& now, const Survey& survey) {
    const auto [value, slope] = tg::value_and_grad(shared_misfit)(now.parameters, survey);
    now = optimizer.update(now, slope);
    return value;
  });
  const double first = step(state, own).item();
  double left = 1;
  for (int i = 1; i <= iterations; ++i) {
    left = step(state, own).item() / first;
    if (dist::rank() == 0 && (i % 10 == 0 || i == iterations))
      std::printf("iteration %3d   misfit %.2e of the first\n", i, left);
  }
  return error < 1e-12 && left < 0.5;
}

}  // namespace
}  // namespace across_ranks

int main(int argc, char** argv) try {
  if (argc == 1) return across_ranks::invert(128, 300, 50) ? 0 : 1;
  if (argc != 4) {
    std::fputs("usage: wave_inversion [SIZE STEPS ITERATIONS]\n", stderr);
    return 2;
  }
  return across_ranks::invert(std::stoi(argv[1]), std::stoi(argv[2]), std::stoi(argv[3])) ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
