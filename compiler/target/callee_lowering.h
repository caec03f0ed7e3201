#ifndef COMPILER_TARGET_CALLEE_LOWERING_H_
#define COMPILER_TARGET_CALLEE_LOWERING_H_

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/ir/builder.h"
#include "compiler/ir/callee.h"
#include "compiler/target/target_info.h"
#include "runtime/cuda/program.h"

namespace tangram {

// A call of a function with the signature of runtime/call.h.
struct CpuCall {
  std::string symbol;
  Ints job;
  int64_t scratch_bytes = 0;
  // What it gets as one more operand: constant data, or the address of another symbol.
  std::variant<std::monostate, Array, std::string> extra_operand = {};
  // For a callee that may fail: what comes before the text that it returns.
  std::string failure = {};
};

// Each phase gets the scratch, the operands and the results.
struct GpuCall {
  // In runtime/cuda/kernels. A block of threads runs it for each piece of the work.
  struct DeviceFunction {
    std::string symbol;
    Ints job;
    int64_t pieces;
    int64_t useful_threads;  // For one piece.
    std::string_view label;
  };
  // Run from the host.
  struct LibraryFunction {
    runtime::cuda::Command command;
    Ints job;
    std::string_view library;
    std::string label;
  };

  std::vector<std::variant<DeviceFunction, LibraryFunction>> phases;
  int64_t scratch_bytes = 0;
  int64_t zeroed_bytes = 0;  // At the start of the scratch.
};

// What the targets need of a callee (ir/callee.h). Types are static.
class CalleeLowering {
 public:
  virtual ~CalleeLowering() = default;

  // Builds the call in a form that the target's function takes, or refuses it.
  virtual absl::StatusOr<ir::Values> legalize(const ir::OpSpec& call, const ir::Values& operands,
                                              const TargetInfo&) const {
    return ir::Builder::current().create_call(call, operands);
  }
  // Whether that function takes a complex tensor as C has it, rather than as two real tensors.
  virtual bool interleaves_complex(const TargetInfo&) const { return false; }

  virtual CpuCall on_cpu(const ir::OpSpec& call, const ir::CallTypes& types,
                         const TargetInfo& target) const = 0;
  virtual absl::StatusOr<GpuCall> on_gpu(const ir::OpSpec& call, const ir::CallTypes& types,
                                         const TargetInfo& target) const = 0;
};

}  // namespace tangram

#endif  // COMPILER_TARGET_CALLEE_LOWERING_H_
