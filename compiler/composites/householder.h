// Factorizations by one reflection after another, with LAPACK's choices and packing. The matrices
// have static extents.

#ifndef COMPILER_COMPOSITES_HOUSEHOLDER_H_
#define COMPILER_COMPOSITES_HOUSEHOLDER_H_

#include "compiler/composites/reflectors.h"

namespace tangram::ir {

// `u`, with further orthonormal columns: those of the full Q that `q` begins, which has its span.
absl::StatusOr<Value> extended(Value u, Value q, const Extent& columns);
// The same, until it is square.
absl::StatusOr<Value> completed(Value u);

// As gehrd: Qᴴ·a·Q with the reflections' vectors below its subdiagonal, and their scales.
absl::StatusOr<Values> hessenberg_form(Value a);

// As geqp3: R with the vectors below it, the columns' order, from 0, and the scales. The columns
// that are `is_fixed` come first, and then always the longest that is left.
absl::StatusOr<Values> pivoted_qr(Value a, Value is_fixed);

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_HOUSEHOLDER_H_
