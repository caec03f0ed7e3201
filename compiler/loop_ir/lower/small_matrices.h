#ifndef COMPILER_LOOP_IR_LOWER_SMALL_MATRICES_H_
#define COMPILER_LOOP_IR_LOWER_SMALL_MATRICES_H_

#include "compiler/loop_ir/lower/materialization.h"
#include "compiler/loop_ir/nest.h"

namespace tangram::loop_ir {

// Whether an op calls a real cholesky or triangular_solve with few rows.
bool is_small_matrix_call(ir::Op op, const TargetInfo& target);

// Such an op, written out for one matrix or one column. It loops
// over the batch and the columns, so it fuses and runs in vectors as elementwise work does.
Nest small_matrix_nest(ir::Op op, const Materialization& materialization,
                       const ir::ValueMap<int64_t>& buffers);

}  // namespace tangram::loop_ir

#endif  // COMPILER_LOOP_IR_LOWER_SMALL_MATRICES_H_
