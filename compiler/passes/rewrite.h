#ifndef COMPILER_PASSES_REWRITE_H_
#define COMPILER_PASSES_REWRITE_H_

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "compiler/ir/graph.h"

namespace tangram::passes {

// A copy of `function` in which each op is whatever `replace` builds from its new operands, with
// the vocabulary, or is itself if that returns null. Unused ops are dropped.
absl::StatusOr<ir::Graph> rewrite(ir::Function function,
                                  absl::FunctionRef<ir::Value(ir::Op, const ir::Values&)> replace);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_REWRITE_H_
