// Every decision about how a program runs on the CPU, made before any code is generated.

#ifndef COMPILER_CODEGEN_CPU_PLAN_H_
#define COMPILER_CODEGEN_CPU_PLAN_H_

#include <absl/status/statusor.h>

#include <string>
#include <variant>
#include <vector>

#include "compiler/codegen/cpu/routine.h"
#include "compiler/codegen/steps.h"

namespace tangram::cpu {

// Where a routine finds a buffer. All amounts are bytes.
struct Pointer {
  int64_t buffer;
  int64_t offset = 0;  // From the start of its home.
  int64_t per_block = 0;
  int64_t per_worker = 0;
  // Times the tile's first row. Scratch holds one tile, yet routines index it as if it held all.
  int64_t per_row = 0;
  bool is_scratch = false;
};

struct Call {
  int64_t routine;
  std::vector<Pointer> pointers;
};

struct Kernel {
  Tiling tiling;
  std::vector<Call> per_block = {};  // Before its tiles, and without one.
  std::vector<Call> per_tile = {};
};

// A step, each of whose slots has the position of a pointer in place of a buffer.
struct Control {
  passes::Step step;
  std::vector<Pointer> pointers = {};
  Ints regions = {};      // Among the plan's bodies.
  int64_t workspace = 0;  // Where that of the regions starts.
  Ints spares = {};       // From there, the second place of each alternating carry.
  int64_t failure = 0;    // For a require: one more than its position among the plan's failures.
  int64_t job = 0;  // The constant that is a matrix op's runtime::MatrixJob, or a print's table.
};

// The function, or a region. Each has arguments, results and a workspace of its own.
struct Body {
  std::vector<passes::Buffer> buffers;
  std::vector<std::variant<Kernel, Control>> items;
  int64_t workspace_bytes = 0;
  // Of a scan: the results that cannot be computed over their arguments. Each has two places,
  // which change roles with every step.
  Ints alternating = {};
};

struct Plan {
  std::vector<Array> constants;
  std::vector<Routine> routines;  // No two are equal.
  std::vector<codegen::Failure> failures;
  std::vector<Body> bodies;  // The function's is the last.

  const Body& main() const { return bodies.back(); }
};

// For 0, that of the processors.
absl::StatusOr<int64_t> thread_count(int requested);

absl::StatusOr<Plan> make_plan(ir::Function function, const Machine& machine);

std::string print_plan(const Plan& plan);
// What a routine computes, in a few words.
std::string describe_work(const Routine& routine);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_PLAN_H_
