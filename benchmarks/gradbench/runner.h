#ifndef TANGRAM_BENCHMARKS_GRADBENCH_RUNNER_H_
#define TANGRAM_BENCHMARKS_GRADBENCH_RUNNER_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <tuple>
#include <utility>
#include <vector>

#include "benchmarks/gradbench/json.h"

namespace gradbench {

struct RunOptions {
  int threads = 1;
  std::int64_t min_runs = 1;
  double min_seconds = 0;
  std::filesystem::path graph_file = {};  // Where to save the function, if anywhere.
};

// Compiles a function of f64 and i32 tensors, and times its calls.
class Runner {
 public:
  explicit Runner(RunOptions options) : options_(std::move(options)) {}

  // `f(args…)`, as the last timed call wrote it.
  template <typename F, typename... Args>
  auto operator()(F f, const Args&... args) {
    if (!options_.graph_file.empty()) tg::save(options_.graph_file.c_str(), f, args...);
    const auto jitted = tg::jit(f, {.threads = options_.threads});
    const Clock::time_point start = Clock::now();
    const tg::Executable executable = jitted.compile(args...);
    record("compile", Clock::now() - start);

    const auto model = jitted(args...);  // Untimed: it tells what memory the results need.
    const Tensors results =
        repeat(executable, tg::tensors_of(std::tuple(args...)), tg::tensors_of(model));
    std::size_t next = 0;
    return tg::map_fields([&](const tg::Tensor&) { return results[next++]; }, model);
  }

  llvm::json::Array take_timings() { return std::move(timings_); }

 private:
  using Clock = std::chrono::steady_clock;
  using Tensors = std::vector<tg::Tensor>;

  Tensors repeat(const tg::Executable& executable, const Tensors& arguments, const Tensors& models);
  void record(const char* name, std::chrono::nanoseconds time);

  RunOptions options_;
  llvm::json::Array timings_;
};

}  // namespace gradbench

#endif  // TANGRAM_BENCHMARKS_GRADBENCH_RUNNER_H_
