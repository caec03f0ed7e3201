// Where the time of a call goes.

#ifndef COMPILER_CODEGEN_CPU_PROFILE_H_
#define COMPILER_CODEGEN_CPU_PROFILE_H_

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>

#include "compiler/codegen/cpu/plan.h"

namespace tangram::cpu {

// Numbers the parts of a plan that are timed: its items, and each kernel's calls for a tile.
class Timers {
 public:
  explicit Timers(const Plan& plan);

  // The position of a part's two counters: its clock ticks, and its runs. Only the calling thread
  // counts.
  int64_t of(const void* part) const { return positions_.at(part); }
  int64_t counters() const { return 2 * std::ssize(positions_); }

 private:
  absl::flat_hash_map<const void*, int64_t> positions_;
};

// A table of the kernels and library calls, slowest first, from `calls` calls of `seconds` each.
std::string print_profile(const Plan& plan, std::span<const int64_t> counters, int64_t calls,
                          double seconds);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_PROFILE_H_
