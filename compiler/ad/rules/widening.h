#ifndef COMPILER_AD_RULES_WIDENING_H_
#define COMPILER_AD_RULES_WIDENING_H_

#include <absl/functional/function_ref.h>

#include "compiler/ad/tangent.h"

namespace tangram::ad {

// What `rule` gives for the same op in the type `wide`, rounded once. The rule sees a result that
// has not been rounded either.
Tangent linearize_in(DType wide, ir::Op op, const Tangents& tangents,
                     absl::FunctionRef<Tangent(ir::Op, const Tangents&)> rule);

}  // namespace tangram::ad

#endif  // COMPILER_AD_RULES_WIDENING_H_
