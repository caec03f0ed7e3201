// Trains a network on as many ranks as mpirun starts. Each has a part of the data.
//
// Usage: mpirun -n 4 data_parallel DIGITS.csv [STEPS]

#include <tangram/in_place.h>

#include <cstdio>
#include <exception>
#include <string>

#include "examples/across_ranks.h"

namespace across_ranks {
namespace {

bool train(const Digits& all, int steps) {
  const Digits own = dist::shard(all);
  const tg::Optimizer optimizer = tg::adam({.rate = 0.003});
  tg::Training<Network> state = optimizer.init(random_network());

  const double error = relative_error(tg::grad(shared_loss)(state.parameters, own),
                                      tg::grad(loss)(state.parameters, all));
  if (dist::rank() == 0)
    std::printf("%d ranks; their gradient differs from one rank's by %.1e\n", dist::size(), error);

  const auto step = tg::jit_in_place([&](tg::Training<Network>& now, const Digits& digits) {
    const auto [value, slope] = tg::value_and_grad(shared_loss)(now.parameters, digits);
    now = optimizer.update(now, slope);
    return value;
  });
  double reached = 0;
  for (int i = 1; i <= steps; ++i) {
    reached = step(state, own).item();
    if (dist::rank() == 0 && (i == 1 || i % 20 == 0))
      std::printf("step %3d   loss %.4f\n", i, reached);
  }
  return error < 1e-5 && (steps < 20 || reached < 0.5);
}

}  // namespace
}  // namespace across_ranks

int main(int argc, char** argv) try {
  if (argc != 2 && argc != 3) {
    std::fputs("usage: data_parallel DIGITS.csv [STEPS]\n", stderr);
    return 2;
  }
  const int steps = argc == 3 ? std::stoi(argv[2]) : 200;
  return across_ranks::train(across_ranks::read_digits(argv[1]), steps) ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
