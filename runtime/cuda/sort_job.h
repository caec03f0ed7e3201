// A sort on the GPU. Blocks sort tiles, and each further pass merges a few sorted runs into one.

#ifndef RUNTIME_CUDA_SORT_JOB_H_
#define RUNTIME_CUDA_SORT_JOB_H_

#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

namespace tangram::runtime::cuda {

struct SortJob {
  static constexpr int64_t kTile = 1024;
  static constexpr int64_t kWays = 4;
  static constexpr int64_t kMergedPerBlock = 256;

  // A tile holds several short rows, each in a power of two of its slots.
  constexpr int64_t first_run() const {
    int64_t slots = 1;
    while (slots < length && slots < kTile) slots *= 2;
    return slots;
  }
  constexpr int64_t slots_per_row() const {
    return (length + first_run() - 1) / first_run() * first_run();
  }
  // The length of the sorted runs after so many passes.
  constexpr int64_t run_after(int64_t passes) const {
    int64_t run = first_run();
    for (int64_t i = 0; i < passes; ++i) run *= kWays;
    return run;
  }
  // Only the first `count` of a run can be among the results, so no more are kept.
  constexpr int64_t kept_of_run(int64_t passes) const {
    return count < run_after(passes) ? count : run_after(passes);
  }
  constexpr int64_t kept_of_row(int64_t passes) const {
    const int64_t rest = length % run_after(passes);
    return length / run_after(passes) * kept_of_run(passes) + (rest < count ? rest : count);
  }
  // Passes write their keys and their positions to the two halves of the scratch in turn.
  constexpr int64_t scratch_words() const {
    if (length <= kTile) return 0;
    const int64_t halves = length <= kTile * kWays ? 1 : 2;
    return halves * 2 * rows * kept_of_row(0);
  }

  int64_t rows;
  int64_t length;
  int64_t count;     // Of the positions that are kept.
  int64_t pass = 0;  // 0 sorts the tiles.
};

}  // namespace tangram::runtime::cuda

#endif  // RUNTIME_CUDA_SORT_JOB_H_
