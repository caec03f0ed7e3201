// Every decision about how a program runs on the CPU, made before any code is generated.

#ifndef COMPILER_CODEGEN_CPU_PLAN_H_
#define COMPILER_CODEGEN_CPU_PLAN_H_

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "compiler/codegen/cpu/routine.h"
#include "compiler/codegen/cpu/time_tiling.h"
#include "compiler/codegen/failure.h"

namespace tangram::cpu {

// Where a routine finds a buffer. All amounts are bytes.
struct Pointer {
  int64_t buffer;
  int64_t offset = 0;  // From the start of its storage class's memory.
  int64_t per_block = 0;
  int64_t per_worker = 0;
  // Times the tile's first row. Scratch holds one tile, yet routines index it as if it held all.
  int64_t per_row = 0;
  bool is_scratch = false;
};

struct RoutineCall {
  int64_t routine;
  std::vector<Pointer> pointers;
  int64_t first_passed = 0;  // Where its values start in the table of passed constants.
};

struct Kernel {
  Tiling tiling;
  std::vector<RoutineCall> per_block = {};  // Before its tiles, and without one.
  std::vector<RoutineCall> per_tile = {};
};

// A loop_ir::Slot. The pointer's buffer is -1 for a tensor without elements.
struct Slot {
  Pointer pointer;
  int64_t row_bytes = 0;
};
using Slots = std::vector<Slot>;

// With the signature of runtime/call.h. It is left out after a failure.
struct LibraryCall {
  std::string label;  // For listings.
  ir::Location location;
  std::string symbol;
  int64_t job;  // Among the plan's constants.
  Slots operands;
  Slots results;
  // One more operand: a constant, or the address of a symbol.
  std::variant<std::monostate, int64_t, std::string> extra_operand = {};
  std::optional<int64_t> failure = std::nullopt;  // Its number, if the function is fallible.
  int64_t scratch = 0;                            // Where that starts in the workspace.
};

struct Require {
  Slots arguments;  // As loop_ir::Require has them.
  int64_t failure;
};

struct Control {
  struct Region {
    int64_t body;  // Among the plan's.
    Slots results;
  };

  loop_ir::ControlFlow flow;
  Slots arguments;
  Slot condition;
  std::vector<Region> regions = {};
  int64_t workspace = 0;  // Where that of the regions starts.
  Ints spares = {};       // From there, the second place of each alternating carry.
  std::optional<TimeTiling> time_tiling = std::nullopt;
};

using Item = std::variant<Kernel, LibraryCall, Require, Control>;

// The function, or a region. Each has arguments, results and a workspace of its own.
struct Body {
  std::vector<loop_ir::Buffer> buffers;
  std::vector<Item> items;
  int64_t workspace_bytes = 0;
  Ints alternating = {};  // See loop_ir::Block.
};

void for_each_call(Body& body, absl::FunctionRef<void(RoutineCall&)> visit);

struct Plan {
  TargetInfo target;
  std::vector<Array> constants;
  std::vector<Routine> routines;  // No two are equal.
  int64_t passed_constants = -1;  // Among `constants`: see Routine::passed.
  std::vector<codegen::Failure> failures;
  std::set<std::string> symbols;  // That its library calls need: see target/symbols.h.
  std::vector<Body> bodies;       // The function's is the last.

  const Body& main() const { return bodies.back(); }
};

// `function` has been through the loop IR's pipeline.
absl::StatusOr<Plan> make_plan(const loop_ir::Block& function, const TargetInfo& target);

std::string print_plan(const Plan& plan);
// What a routine computes, in a few words.
std::string describe_work(const Routine& routine);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_PLAN_H_
