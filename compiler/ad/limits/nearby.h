#ifndef COMPILER_AD_LIMITS_NEARBY_H_
#define COMPILER_AD_LIMITS_NEARBY_H_

#include <absl/status/statusor.h>

#include "compiler/ad/limits/clusters.h"
#include "compiler/ir/graph.h"

namespace tangram::ad {

// Inlines `function` with its clusters spread, and its operands moved off their corners, by
// `offset`. Nothing else moves: branches, trip counts and decisions on a spectrum are those of the
// true run, which goes beside it.
absl::StatusOr<ir::Values> run_nearby(ir::Function function, const ir::Values& arguments,
                                      const Offset& offset);

// The distance from 1 to the next number of an inexact type.
double precision_of(DType dtype);

}  // namespace tangram::ad

#endif  // COMPILER_AD_LIMITS_NEARBY_H_
