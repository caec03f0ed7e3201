// Samples the posterior of a hierarchical model (eight_schools.h) by NUTS (nuts.h), with eight
// chains under vmap. It fails if the chains disagree.

#include "examples/eight_schools.h"

#include <tangram/tangram.h>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "examples/nuts.h"

namespace {

namespace tg = tangram;

constexpr int kChains = 8;
constexpr int kWarmup = 1000;
constexpr int kDraws = 2000;
constexpr double kAllowedRHat = 1.01;

void show_progress(std::int64_t done) {
  if (done % 500 != 0) return;
  std::printf("iteration %4d of %d (%s)\n", static_cast<int>(done), kWarmup + kDraws,
              done <= kWarmup ? "warm-up" : "sampling");
  std::fflush(stdout);
}

std::string name_of(int quantity) {
  if (quantity < eight_schools::kSchools) return "school " + std::to_string(quantity + 1);
  return quantity == eight_schools::kSchools ? "mean" : "spread";
}

}  // namespace

int main() try {
  const std::vector<tg::Tensor> keys = tg::random::split(tg::random::key(8));
  const tg::Tensor starts =
      tg::random::uniform(keys[0], {kChains, eight_schools::kParameters}, {.low = -2, .high = 2});
  const nuts::Draws draws = nuts::sample(
      eight_schools::log_density, starts, keys[1],
      {.warmup = kWarmup, .draws = kDraws, .target_acceptance = 0.9, .on_progress = show_progress});

  const nuts::Summary summary = tg::jit([](const tg::Tensor& positions) {
    return nuts::summarize(eight_schools::quantities(positions));
  })(draws.positions);
  std::printf("\n%-8s %8s %8s %9s %7s\n", "", "mean", "error", "deviation", "R-hat");
  for (int i = 0; i < eight_schools::kParameters; ++i) {
    std::printf("%-8s %8.2f %8.2f %9.2f %7.3f\n", name_of(i).c_str(), summary.mean.at({i}),
                summary.standard_error.at({i}), std::sqrt(summary.variance.at({i})),
                summary.r_hat.at({i}));
  }
  std::printf("\n%.1f gradients for each draw; %d of %d draws diverged\n",
              static_cast<double>(draws.gradients) / (kChains * kDraws),
              static_cast<int>(draws.divergences), kChains * kDraws);
  return tg::max(summary.r_hat).item() < kAllowedRHat ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
