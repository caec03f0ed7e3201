#ifndef COMPILER_AD_LIMITS_EXTRAPOLATION_H_
#define COMPILER_AD_LIMITS_EXTRAPOLATION_H_

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "compiler/ad/limits/clusters.h"
#include "compiler/ad/limits/sightings.h"

namespace tangram::ad {

using Nearby = absl::FunctionRef<absl::StatusOr<ir::Values>(const Offset&)>;

// What `nearby` tends to as its step shrinks, element by element, by Richardson's extrapolation of
// the mean of both sides. `precision` is that of the values that the step moves.
//
// An element keeps its `plain` value if that is as good, or if there is no limit, as at a real kink
// or for one vector of a cluster. It is NaN if rounding spoils the plain value, and the limit is
// hidden or out of reach.
absl::StatusOr<ir::Values> extrapolate(const ir::Values& plain, const Sightings& seen,
                                       double precision, Nearby nearby);

// The elements of `nearby` that are the same on both sides, and the others of `plain`.
absl::StatusOr<ir::Values> where_sides_agree(const ir::Values& plain, double precision,
                                             Nearby nearby);

}  // namespace tangram::ad

#endif  // COMPILER_AD_LIMITS_EXTRAPOLATION_H_
