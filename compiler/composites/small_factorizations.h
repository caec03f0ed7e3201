// The callees of the same names, written out for static matrices of a few rows. These have no
// derivatives, so only the back end builds them. What nothing reads is dropped as any other op is.

#ifndef COMPILER_COMPOSITES_SMALL_FACTORIZATIONS_H_
#define COMPILER_COMPOSITES_SMALL_FACTORIZATIONS_H_

#include <absl/status/statusor.h>

#include "compiler/composites/matrices.h"

namespace tangram::ir {

Values small_lu(Value given);
Values small_qr(Value given);
absl::StatusOr<Values> small_eigh(Value given);
absl::StatusOr<Values> small_svd(Value given);

// These two are for complex matrices: loop_ir/lower/small_matrices.h writes the real ones as nests,
// which compile faster.
Value small_cholesky(Value given);
Value small_solve(Value a, Triangle triangle, Value b);

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_SMALL_FACTORIZATIONS_H_
