#include "compiler/composites/matrix_calls.h"

#include <algorithm>
#include <array>

#include "compiler/composites/cholesky_derivatives.h"

namespace tangram::ir {

std::optional<LeanerCall> without_vectors(Op call) {
  const bool is_svd = calls(call, kSvd);
  if (!is_svd && !calls(call, kEigh)) return std::nullopt;
  const Values results = call.results();
  if (results.back().has_uses() || (is_svd && results[0].has_uses())) return std::nullopt;
  return LeanerCall{call_spec(is_svd ? kSvdValues : kEighValues), is_svd ? 1 : 0};
}

bool works_in_place(Op op) {
  // Below this, a copy of an operand that is still needed costs more than the memory is worth.
  constexpr int64_t kFewestRowsAndColumns = 128;
  constexpr std::array kCallees = {kCholesky, kCholeskyTangent, kCholeskyCotangent,
                                   kLu,       kTriangularSolve, kTransposedSolve};
  if (std::ranges::none_of(kCallees, [&](std::string_view name) { return calls(op, name); }))
    return false;
  const Value a = op.input();
  return !op.spec().find(attr::split.name) && a.type().is_static() &&
         std::min(rows_of(a).size(), columns_of(a).size()) >= kFewestRowsAndColumns;
}

}  // namespace tangram::ir
