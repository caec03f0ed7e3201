// Every decision about how a program runs on the GPU, made before any code is generated.

#ifndef COMPILER_CODEGEN_CUDA_PLAN_H_
#define COMPILER_CODEGEN_CUDA_PLAN_H_

#include <absl/container/btree_set.h>
#include <absl/status/statusor.h>

#include <string>
#include <variant>
#include <vector>

#include "compiler/codegen/cuda/phase.h"
#include "compiler/codegen/failure.h"
#include "compiler/target/callee_lowering.h"
#include "runtime/cuda/program.h"

namespace tangram::cuda {

// A function of runtime/cuda/kernels, which a whole block runs for each of `count` pieces of work.
struct Call {
  std::string function;
  Ints numbers;
  std::vector<Address> addresses;
  int64_t count;
  std::string_view op;  // For the listing.
};

// A require.
struct Check {
  Address condition;
  std::optional<Address> detail;
  int64_t failure;  // One more than its position among the plan's failures.
};

// A scan, a while loop or a switch: inside a kernel, or around several.
template <typename Part>
struct Control {
  loop_ir::ControlFlow flow;
  Address condition;
  DType condition_type;
  std::vector<std::vector<Part>> regions;
};

struct Task : std::variant<Phase, Call, Check, Control<Task>> {
  using variant::variant;
};

struct Kernel {
  Team team;
  Ints rows = {};  // The outer loops that its phases share. One team runs all tasks on a row.
  int64_t threads = 0;
  int64_t blocks = 1;
  int64_t teams = 1;          // In a block, each with a row.
  int64_t scratch_bytes = 0;  // For a row: in shared memory, or on a thread's stack.
  std::vector<Task> tasks = {};
  absl::btree_set<int64_t> memories = {};
  int64_t cost = 0;  // Roughly, its instructions.

  int64_t team_threads() const { return threads / teams; }
  bool is_one_block() const { return team == Team::kBlock && rows.empty(); }
};

// For cuBLAS.
struct Matmul {
  runtime::cuda::Matmul form;
  std::vector<Address> addresses;
};

struct LibraryCall {
  GpuCall::LibraryFunction function;
  std::vector<Address> addresses;
};

struct Item : std::variant<Kernel, Matmul, LibraryCall, Control<Item>> {
  using variant::variant;
};

struct Plan {
  int64_t offset_of(const Address& address) const {
    return address.offset + (address.allocation ? offsets[*address.allocation] : 0);
  }

  TargetInfo target;
  std::vector<Item> items;
  std::vector<codegen::Failure> failures;
  std::string static_data;  // See runtime::cuda::Program.
  Ints offsets;             // Of each allocation.
  int64_t workspace_bytes = 0;
};

// `function` has been through the loop IR's pipeline, and has so many arguments and results.
absl::StatusOr<Plan> make_plan(const loop_ir::Block& function, int64_t arguments, int64_t results,
                               const TargetInfo& target);

std::string print_plan(const Plan& plan);

}  // namespace tangram::cuda

#endif  // COMPILER_CODEGEN_CUDA_PLAN_H_
