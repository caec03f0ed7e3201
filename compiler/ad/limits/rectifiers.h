// The slope of a rectifier or a select at its threshold is that of one side, and any other kink's
// is the middle. So where the two cancel, as in relu(x) + log1p(exp(-abs(x))), even the first
// derivative needs a limit.

#ifndef COMPILER_AD_LIMITS_RECTIFIERS_H_
#define COMPILER_AD_LIMITS_RECTIFIERS_H_

#include <vector>

#include "compiler/ir/graph.h"

namespace tangram::ad {

// Whether `op` is a select by an inequality of real numbers that have no mark yet.
bool is_threshold(ir::Op op);

// The results of those kinks and thresholds among `ops` that have one corner in common, if a kink
// meets a rectifier or a threshold there.
ir::ValueSet edges_among(const std::vector<ir::Op>& ops);

}  // namespace tangram::ad

#endif  // COMPILER_AD_LIMITS_RECTIFIERS_H_
