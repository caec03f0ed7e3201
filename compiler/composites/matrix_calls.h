// What the back end may save on a call of a factorization or a solve.

#ifndef COMPILER_COMPOSITES_MATRIX_CALLS_H_
#define COMPILER_COMPOSITES_MATRIX_CALLS_H_

#include <optional>
#include <string_view>

#include "compiler/ir/graph.h"

namespace tangram::ir {

// Only legalize-calls makes calls of these, so they are in no saved graph.
inline constexpr std::string_view kTransposedSolve = "transposed_solve";
inline constexpr std::string_view kSvdValues = "svd_values";
inline constexpr std::string_view kEighValues = "eigh_values";

// A call that gives just one result of another.
struct LeanerCall {
  OpSpec spec;
  int64_t result;
};
// For an svd or an eigh whose vectors nothing reads.
std::optional<LeanerCall> without_vectors(Op call);

// Whether `op` is a large call that does best with its first result in its first operand's memory.
bool works_in_place(Op op);

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_MATRIX_CALLS_H_
