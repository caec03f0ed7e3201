// Times the whole training step of examples/transformer.h: the loss, its gradient, clipping and
// AdamW.
//
// Usage: transformer [CONTEXT WIDTH HEADS BLOCKS BATCH [FILE.safetensors]]
//
// With a file it serves python/transformer.py instead. It saves its initial parameters and its
// batches there, prints a line, and then takes a step and prints the loss for each line that it
// reads.

#include "examples/transformer.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

namespace {

namespace tg = tangram;
using transformer::Model;

constexpr int kScheduledSteps = 100;  // As in python/transformer.py.
constexpr int kBatches = 8;

struct Start {
  Model model;
  std::vector<tg::Tensor> batches;
};
TANGRAM_FIELDS(Start, model, batches);

// Each token is a little above the one before, so that there is something to learn.
Start random_start(const transformer::Sizes& sizes) {
  const std::vector<tg::Tensor> keys = tg::random::split(tg::random::key(1));
  const tg::Tensor rises =
      tg::random::bits(keys[1], {kBatches, sizes.batch, sizes.context + 1}) % 4;
  return {transformer::random_model(keys[0], sizes),
          tg::unstack(tg::convert(tg::cumsum(rises) % sizes.vocabulary, tg::DType::i32))};
}

template <typename Step>
void serve(Step step) {
  std::cout << "ready\n" << std::flush;
  std::cout.precision(9);
  for (std::string line; std::getline(std::cin, line);) std::cout << step() << '\n' << std::flush;
}

template <typename Step>
void print_times(Step step) {
  const auto timed = [&] {
    const auto start = std::chrono::steady_clock::now();
    step();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  std::printf("first step, with compilation: %.2f s\n", timed());
  std::vector<double> times(30);
  std::ranges::generate(times, timed);
  std::ranges::sort(times);
  std::printf("median step: %.2f ms\n", 1e3 * times[times.size() / 2]);
}

void run(const std::vector<std::string>& arguments) {
  transformer::Sizes sizes;
  auto next = arguments.begin();
  for (int64_t* size : {&sizes.context, &sizes.width, &sizes.heads, &sizes.blocks, &sizes.batch}) {
    if (next != arguments.end()) *size = std::stoll(*next++);
  }
  const Start start = random_start(sizes);
  const tg::Optimizer optimizer = transformer::optimizer_for(kScheduledSteps);
  tg::Training<Model> training = optimizer.init(start.model);
  const auto compiled = tg::jit_in_place([&](tg::Training<Model>& now, const tg::Tensor& passages) {
    return transformer::train_step(optimizer, now, passages);
  });
  size_t taken = 0;
  const auto step = [&] { return compiled(training, start.batches[taken++ % kBatches]).item(); };

  if (next == arguments.end()) {
    print_times(step);
  } else {
    tg::save_fields(*next, start);
    serve(step);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 1 && argc != 6 && argc != 7) {
    std::fputs("usage: transformer [CONTEXT WIDTH HEADS BLOCKS BATCH [FILE.safetensors]]\n",
               stderr);
    return 2;
  }
  try {
    run({argv + 1, argv + argc});
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
  }
}
