#ifndef COMPILER_AD_ACTIVITY_H_
#define COMPILER_AD_ACTIVITY_H_

#include <absl/functional/function_ref.h>

#include "compiler/ir/flow.h"

namespace tangram::ad {

// Which tangents follow from which, through the plain ops that `passes` accepts.
ir::Flow tangent_flow(ir::Function function, absl::FunctionRef<bool(ir::Op)> passes);

// The values whose tangents may not be zero, and are needed. No other op needs a rule.
ir::ValueSet active_values(ir::Function function, const Ints& wrt, const Ints& of);

}  // namespace tangram::ad

#endif  // COMPILER_AD_ACTIVITY_H_
