// How the steps of examples/across_ranks.h scale, with one thread on each rank. In turns, rank 0
// solves the whole problem alone while the others sleep, and all ranks solve it together.
//
// Usage: mpirun -n 2 ranks DIGITS.csv

#include <tangram/in_place.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <thread>
#include <vector>

#include "examples/across_ranks.h"

namespace across_ranks {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr int kTurns = 9;
constexpr Seconds kTurn(0.5);

template <typename Step>
double seconds_of(Step& step) {
  const Clock::time_point start = Clock::now();
  step();
  return Seconds(Clock::now() - start).count();
}

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

// A function that takes a step of Adam each time.
template <typename Loss, typename Parameters, typename Data>
auto stepper(Loss loss, const Parameters& start, const Data& data) {
  const tg::Optimizer optimizer = tg::adam({.rate = 1e-4});
  const auto step = tg::jit_in_place(
      [=](tg::Training<Parameters>& now, const Data& own) {
        now = optimizer.update(now, tg::grad(loss)(now.parameters, own));
      },
      {.threads = 1});
  return [=, state = optimizer.init(start)]() mutable { step(state, data); };
}

template <typename Alone, typename Together>
void compare(const char* name, Alone alone, Together together) {
  alone();
  together();
  const int steps =
      1 + static_cast<int>(dist::broadcast(tg::tensor(kTurn.count() / seconds_of(alone))).item());
  std::vector<double> one;
  std::vector<double> all;
  for (int turn = 0; turn < kTurns; ++turn) {
    if (dist::rank() != 0) std::this_thread::sleep_for(kTurn);
    for (int i = 0; i < steps && dist::rank() == 0; ++i) one.push_back(seconds_of(alone));
    dist::all_reduce(tg::tensor(0));
    for (int i = 0; i < steps; ++i) all.push_back(seconds_of(together));
  }
  if (dist::rank() != 0) return;
  std::printf("%-14s one rank %8.2f ms   %d ranks %8.2f ms   efficiency %3.0f%%\n", name,
              1e3 * median(one), dist::size(), 1e3 * median(all),
              100 * median(one) / median(all) / dist::size());
}

void run(const Digits& digits) {
  const Network net = random_network();
  compare("data_parallel", stepper(loss, net, digits),
          stepper(shared_loss, net, dist::shard(digits)));
  const auto compare_waves = [](const char* name, int size, int steps) {
    const Survey survey = make_survey(size, steps);
    const Tensor guess = zeros_like(survey.source) + kBackground;
    compare(name, stepper(misfit, guess, survey),
            stepper(shared_misfit, dist::shard(guess), dist::shard(survey)));
  };
  compare_waves("wave, 256 rows", 256, 600);
  compare_waves("wave, 512 rows", 512, 300);
}

}  // namespace
}  // namespace across_ranks

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fputs("usage: ranks DIGITS.csv\n", stderr);
    return 2;
  }
  across_ranks::run(across_ranks::read_digits(argv[1]));
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
