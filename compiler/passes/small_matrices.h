#ifndef COMPILER_PASSES_SMALL_MATRICES_H_
#define COMPILER_PASSES_SMALL_MATRICES_H_

#include "compiler/passes/nest.h"
#include "compiler/passes/staging.h"

namespace tangram::passes {

// Whether a matrix op is a real cholesky or triangular_solve with few rows.
bool is_small_matrix_op(ir::Op op);

// Such an op, written out for one matrix or one column. It loops
// over the batch and the columns, so it fuses and runs in vectors as elementwise work does.
Nest small_matrix_nest(ir::Op op, const Staging& staging, const ir::ValueMap<int64_t>& buffers);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_SMALL_MATRICES_H_
