// What the regions of reductions, scatters and sorts mean. Each is a function of scalars.

#ifndef FRONTENDS_STABLEHLO_REGIONS_H_
#define FRONTENDS_STABLEHLO_REGIONS_H_

#include <absl/status/statusor.h>

#include <optional>
#include <vector>

#include "compiler/ir/graph.h"

namespace tangram::stablehlo {

// Refuses a region that is not elementwise, on scalars of the given types.
absl::Status check_region(ir::Function region, const std::vector<DType>& arguments,
                          const std::vector<DType>& results);

// The checked region on each element of `tensors`, which have one shape.
ir::Values map_region(ir::Function region, const ir::Values& tensors);

// Add, Mul, Max or Min, if the region does no more than that to its two arguments.
std::optional<ir::OpKind> combiner_in(ir::Function region);

// Integer keys, the major first, whose order is that of a sort's comparator.
absl::StatusOr<ir::Values> keys_for_comparator(ir::Function comparator, const ir::Values& tensors);

}  // namespace tangram::stablehlo

#endif  // FRONTENDS_STABLEHLO_REGIONS_H_
