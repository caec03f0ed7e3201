#ifndef COMPILER_AD_LINEARIZE_H_
#define COMPILER_AD_LINEARIZE_H_

#include <absl/status/statusor.h>

#include "compiler/ir/graph.h"

namespace tangram::ad {

// The positions of the parameters that have derivatives.
Ints inexact_positions(const std::vector<ir::Parameter>& parameters);

// Whether `wrt` lists distinct, inexact arguments.
absl::Status check_wrt(const std::vector<ir::Parameter>& arguments, const Ints& wrt);

struct Linearized {
  ir::Graph graph;
  // (x…) -> (y…, residuals…). Its first ops are those of the source, in order.
  ir::Function primal;
  // (dw…, residuals…) -> (dz…). Each op's label names the primal op whose fragment it is part of.
  ir::Function linear;

  // Builds both with the op builders, and gives dz….
  ir::Values tangents_at(const ir::Values& arguments, const ir::Values& tangents) const;
};

// Linearizes the results at the positions `of` in the arguments at the positions `wrt`. For a
// region, `invariant` has those of the arguments that no iteration of a loop changes: see
// LinearFunction.
absl::StatusOr<Linearized> linearize(ir::Function function, const Ints& wrt, const Ints& of,
                                     const Ints& invariant = {});

}  // namespace tangram::ad

#endif  // COMPILER_AD_LINEARIZE_H_
