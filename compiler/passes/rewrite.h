#ifndef COMPILER_PASSES_REWRITE_H_
#define COMPILER_PASSES_REWRITE_H_

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <functional>

#include "compiler/ir/graph.h"

namespace tangram::passes {

// Changes a function's signature. Either member may be left out.
struct Boundary {
  // Adds what stands for the argument at `position`, and returns the argument's image.
  std::function<ir::Value(int64_t position, const ir::Port&)> enter = {};
  // What to return for the image of the result at `position`.
  std::function<ir::Value(int64_t position, ir::Value)> leave = {};
};

using Replace = absl::FunctionRef<absl::StatusOr<ir::Value>(ir::Op, const ir::Values&)>;

// A copy of `function` in which each op is whatever `replace` builds from its new operands, with
// the vocabulary, or is itself if that returns null. Unused ops are dropped.
absl::StatusOr<ir::Graph> rewrite(ir::Function function, Replace replace,
                                  const Boundary& boundary = {});

inline ir::Value keep_op(ir::Op, const ir::Values&) { return {}; }

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_REWRITE_H_
