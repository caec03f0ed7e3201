#ifndef COMPILER_AD_IDLE_SHIFTS_H_
#define COMPILER_AD_IDLE_SHIFTS_H_

#include "compiler/ir/graph.h"

namespace tangram::ad {

// The values that are subtracted before an exp and cancel afterwards, as the maximum does in a
// softmax. Their tangents would add only work and rounding errors. Regions are not searched.
ir::ValueSet idle_shifts(ir::Function function);

}  // namespace tangram::ad

#endif  // COMPILER_AD_IDLE_SHIFTS_H_
