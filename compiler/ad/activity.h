#ifndef COMPILER_AD_ACTIVITY_H_
#define COMPILER_AD_ACTIVITY_H_

#include "compiler/ir/graph.h"

namespace tangram::ad {

// The values whose tangents may not be zero, and are needed. No other op needs a rule.
ir::ValueSet active_values(ir::Function function, const Ints& wrt, const Ints& of);

}  // namespace tangram::ad

#endif  // COMPILER_AD_ACTIVITY_H_
