#ifndef COMPILER_AD_TRANSPOSE_H_
#define COMPILER_AD_TRANSPOSE_H_

#include <absl/status/statusor.h>

#include <string_view>

#include "compiler/ir/graph.h"

namespace tangram::ad {

// Adds the adjoint of `linear` to `graph`. It takes a cotangent for each result, and then the
// arguments that are not marked linear; it returns a cotangent for each one that is.
absl::StatusOr<ir::Function> transpose(ir::Function linear, ir::Graph& graph,
                                       std::string_view name);

}  // namespace tangram::ad

#endif  // COMPILER_AD_TRANSPOSE_H_
