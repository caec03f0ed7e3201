// Householder's reflections I − τ·v·vᴴ, as LAPACK keeps them. Extents are static.

#ifndef COMPILER_COMPOSITES_REFLECTORS_H_
#define COMPILER_COMPOSITES_REFLECTORS_H_

#include <absl/status/statusor.h>

#include "compiler/composites/matrices.h"

namespace tangram::ir {

struct Reflectors {
  // Columns, of which only the part below the diagonal is read. The diagonal counts as ones.
  Value vectors;
  Value scales;  // τ

  // The first columns of their product: at least one for each reflection.
  Value product(const Extent& columns) const;
  // Their product, or its adjoint, times `c`.
  Value times(Value c, bool is_adjoint) const;
};

// Those that made the Q of a Qr. LAPACK skips the reflection of a column that has nothing below its
// diagonal, but not that of any column nearby. These follow the latter, so that they have
// derivatives: a skipped one negates that column of the product, and changes no other.
struct RecoveredReflectors {
  static absl::StatusOr<RecoveredReflectors> of(Value q);

  // With zeros for the skipped ones.
  Reflectors as_in_lapack() const;

  Reflectors all;
  Value is_skipped;
};

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_REFLECTORS_H_
