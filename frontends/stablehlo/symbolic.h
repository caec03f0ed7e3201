// Symbolic shapes. StableHLO writes `?` for such an extent, and computes its size as an integer.

#ifndef FRONTENDS_STABLEHLO_SYMBOLIC_H_
#define FRONTENDS_STABLEHLO_SYMBOLIC_H_

#include "frontends/stablehlo/ops.h"

namespace tangram::stablehlo {

// The elements of a vector of integers, less those of `subtracted` if it is given, as extents.
absl::StatusOr<ir::Shape> extents_in(ir::Value sizes, ir::Value subtracted = {});

// The shapes of a jax.export's symbolic arguments, in order, from one of its assertions' messages.
absl::StatusOr<std::vector<ir::Shape>> shapes_in_assertion(std::string_view message);

// Gives `op` its results' types. A `?` is the extent that a shape among the operands gives, or
// else that of an operand in the same place.
absl::Status resolve_results(SourceOp& op);

}  // namespace tangram::stablehlo

#endif  // FRONTENDS_STABLEHLO_SYMBOLIC_H_
