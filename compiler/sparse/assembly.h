#ifndef COMPILER_SPARSE_ASSEMBLY_H_
#define COMPILER_SPARSE_ASSEMBLY_H_

#include <absl/status/statusor.h>

#include "compiler/sparse/pieces.h"
#include "compiler/sparse/sparse.h"

namespace tangram::sparse {

// The pieces of a symmetric matrix's lower triangle, from those of all of it.
Pieces lower_triangle(const Pieces& pieces);

// The three results of a sparse derivative.
absl::StatusOr<ir::Values> assemble(const Pieces& pieces, const Sizes& sizes, DType dtype,
                                    Format format);

}  // namespace tangram::sparse

#endif  // COMPILER_SPARSE_ASSEMBLY_H_
