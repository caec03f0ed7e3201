// The passes that rid a static function of what no target handles itself. prepare() runs them in
// this order.

#ifndef COMPILER_PASSES_LOWERINGS_H_
#define COMPILER_PASSES_LOWERINGS_H_

#include <absl/status/statusor.h>

#include "compiler/ir/graph.h"

namespace tangram::passes {

// f16 and bf16 are only moved and converted. Each op that computes with them does so in f32, and
// rounds its result.
absl::StatusOr<ir::Graph> widen_halves(ir::Function function);

// Each einsum becomes dot_generals, in a planned order. Einsums of one network, as an einsum's
// derivatives are, share their partial products, and a sum of them is contracted as one.
absl::StatusOr<ir::Graph> lower_einsums(ir::Function function);

// A product is taken of mantissas, with the exponents added apart, so that it leaves the range only
// if its result does, in whatever order its factors meet. A real running product is kept in f64.
absl::StatusOr<ir::Graph> scale_products(ir::Function function);

// Each complex value becomes two real ones. A complex argument or result becomes the real one that
// is the same in memory: it gains a last axis of 2.
absl::StatusOr<ir::Graph> split_complex(ir::Function function);

// next_after and reduce_precision become work on bits, argsort gets keys of i64, and long running
// sums and scatters are kept accurate.
absl::StatusOr<ir::Graph> expand_ops(ir::Function function);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_LOWERINGS_H_
