#ifndef COMPILER_PASSES_REWRITE_H_
#define COMPILER_PASSES_REWRITE_H_

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <functional>

#include "compiler/ir/control.h"

namespace tangram::passes {

// Changes a function's signature. Either member may be left out.
struct Boundary {
  // Adds what stands for the argument at `position`, and returns the argument's mapped value.
  std::function<ir::Value(int64_t position, const ir::Parameter&)> enter = {};
  // What to return for the mapped value of the result at `position`.
  std::function<ir::Value(int64_t position, ir::Value)> leave = {};
};

using Replace = absl::FunctionRef<absl::StatusOr<ir::Value>(ir::Op, const ir::Values&)>;

// A function with the signature of `function`, whose ops `body` builds. Unused ops are dropped.
absl::StatusOr<ir::Graph> rebuild(ir::Function function, ir::Body body,
                                  const Boundary& boundary = {});

// Builds the rewritten ops of a region on new arguments, and returns its results.
using CopyRegion = absl::FunctionRef<absl::StatusOr<ir::Values>(ir::Function, const ir::Values&)>;
using ReplaceControl =
    absl::FunctionRef<absl::StatusOr<ir::Values>(const ir::Control&, CopyRegion)>;

// The same op, whose regions are rewritten with the values around them in sight.
absl::StatusOr<ir::Values> keep_control(const ir::Control& op, CopyRegion copy);

using ReplaceCall = absl::FunctionRef<absl::StatusOr<ir::Values>(ir::Op, const ir::Values&)>;
inline absl::StatusOr<ir::Values> keep_call(ir::Op op, const ir::Values& operands) {
  return ir::Builder::current().create_call(op.spec(), operands);
}

// A copy of `function` in which each other op is whatever `replace` builds from its new operands,
// with the op builders, or is itself if that returns null. Unused ops are dropped.
absl::StatusOr<ir::Graph> rewrite(ir::Function function, Replace replace,
                                  const Boundary& boundary = {},
                                  ReplaceControl replace_control = keep_control,
                                  ReplaceCall replace_call = keep_call);

// The same, with each region rewritten as a function of its own: no op moves in or out.
absl::StatusOr<ir::Graph> rewrite_regions_apart(ir::Function function, Replace replace);

inline ir::Value keep_op(ir::Op, const ir::Values&) { return {}; }

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_REWRITE_H_
