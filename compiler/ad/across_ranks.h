// Derivatives of a function that the ranks compute together.
//
// Inside it, each collective is transposed as the linear map that it is on all ranks' values at
// once. So the cotangent of a replicated value is held in shares, whose sum over the ranks is the
// true one, and stays right whatever the ranks do with the value. Only the function's boundary
// needs to know what is replicated: such a result's cotangent is shared out, and such an
// argument's shares are added up.

#ifndef COMPILER_AD_ACROSS_RANKS_H_
#define COMPILER_AD_ACROSS_RANKS_H_

#include <absl/status/statusor.h>

#include <optional>
#include <string_view>

#include "compiler/ir/graph.h"

namespace tangram::ad {

// The function with the spread of its results at `of` stated, since a tangent's may be another.
// Nothing if it has no part in a job.
absl::StatusOr<std::optional<ir::Graph>> with_result_spreads(ir::Function function, const Ints& wrt,
                                                             const Ints& of);

// The positions of a linear function's replicated arguments and results. Both are empty if each
// rank's derivative is its own affair.
struct RankBoundary {
  static absl::StatusOr<RankBoundary> of(ir::Function linear);

  Ints arguments;
  Ints results;
};

// These pass if each rank's derivative is its own affair. `what` is such as "a gradient".
absl::Status require_replicated_arguments(ir::Function linear, std::string_view what);
absl::Status require_replicated_results(ir::Function linear, std::string_view what);
absl::Status require_one_rank(ir::Function linear, std::string_view what);

}  // namespace tangram::ad

#endif  // COMPILER_AD_ACROSS_RANKS_H_
