// A rectifier's slope at 0 is that of one side, and any other kink's is the middle. So where the
// two cancel, as in relu(x) + log1p(exp(-abs(x))), even the first derivative needs a limit.

#ifndef COMPILER_AD_LIMITS_RECTIFIERS_H_
#define COMPILER_AD_LIMITS_RECTIFIERS_H_

#include <vector>

#include "compiler/ir/graph.h"

namespace tangram::ad {

// The results of those of `ops` that have one corner in common, if a rectifier is among them.
ir::ValueSet kinks_that_meet_a_rectifier(const std::vector<ir::Op>& ops);

}  // namespace tangram::ad

#endif  // COMPILER_AD_LIMITS_RECTIFIERS_H_
