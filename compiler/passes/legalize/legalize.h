// The passes that rid a static function of what no target handles itself. pipeline.cc has their
// order.

#ifndef COMPILER_PASSES_LEGALIZE_LEGALIZE_H_
#define COMPILER_PASSES_LEGALIZE_LEGALIZE_H_

#include <absl/status/statusor.h>

#include "compiler/ir/graph.h"
#include "compiler/target/target_info.h"

namespace tangram::passes {

// f16 and bf16 are only moved and converted. Each op that computes with them does so in f32, and
// rounds its result.
absl::StatusOr<ir::Graph> widen_halves(ir::Function function);

// Each einsum becomes dot_generals, in a planned order. Einsums of one network, as an einsum's
// derivatives are, share their partial products, and a sum of them is contracted as one.
absl::StatusOr<ir::Graph> lower_einsums(ir::Function function);

// A product is taken of mantissas, with the exponents added apart, so that it leaves the range only
// if its result does, in whatever order its factors meet. A real running product is kept in f64.
absl::StatusOr<ir::Graph> scale_prods(ir::Function function);

// Each custom_call takes the form that its callee asks for on the target.
absl::StatusOr<ir::Graph> legalize_calls(ir::Function function, const TargetInfo& target);

// Each complex value becomes two real ones. A complex argument or result becomes the real one that
// is the same in memory: it gains a last axis of 2.
absl::StatusOr<ir::Graph> split_complex(ir::Function function, const TargetInfo& target);

// next_after and reduce_precision become work on bits, and long cumulative sums and scatters are
// kept accurate. On the GPU, a prefix scan is shared among threads.
absl::StatusOr<ir::Graph> expand_ops(ir::Function function, const TargetInfo& target);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_LEGALIZE_LEGALIZE_H_
