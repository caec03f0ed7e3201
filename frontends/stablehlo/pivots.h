#ifndef FRONTENDS_STABLEHLO_PIVOTS_H_
#define FRONTENDS_STABLEHLO_PIVOTS_H_

#include <absl/status/statusor.h>

#include "compiler/ir/graph.h"

namespace tangram::stablehlo {

// LAPACK gives only the swaps of an LU factorization, so JAX exports a loop that makes them into
// the order of the rows, which our `lu` has already. That takes the loop's place, once it is a
// scan.
absl::StatusOr<ir::Graph> without_pivot_loops(ir::Function function);

// After that: the R of a `qr` needs neither pivots nor elimination, so a solve with its LU
// factorization becomes a triangular one.
absl::StatusOr<ir::Graph> without_idle_eliminations(ir::Function function);

}  // namespace tangram::stablehlo

#endif  // FRONTENDS_STABLEHLO_PIVOTS_H_
