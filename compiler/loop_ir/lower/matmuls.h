// How a dot_general that stays one becomes a nest, and the views that it and a gather read in
// place.

#ifndef COMPILER_LOOP_IR_LOWER_MATMULS_H_
#define COMPILER_LOOP_IR_LOWER_MATMULS_H_

#include <utility>

#include "compiler/loop_ir/index.h"
#include "compiler/loop_ir/nest.h"
#include "compiler/target/cost_model.h"

namespace tangram::loop_ir {

// The dot_general that `op` is, or that it transposes and is written by; or null.
ir::Op matmul_written_as(ir::Op op, const TargetInfo& target);

// A value as strides into the row-major elements of what it is a view of, or of itself. A
// transpose that a matmul writes is in memory, and so counts as no view.
struct StridedView {
  ir::Value source;
  Index position;  // With a loop for each of the value's axes.

  static StridedView of(ir::Value value, const TargetInfo& target);
};

// Where a gather with indices finds its input. One that reads each element many times gets the
// input itself, in order.
StridedView gathered_view(ir::Op gather, const TargetInfo& target);

// For an `op` that is a matmul, or is written by one: the values from whose buffers it reads its
// operands, and its nest.
ir::Values matmul_sources(ir::Op op, const TargetInfo& target);
Nest matmul_nest(ir::Op op, const ir::ValueMap<int64_t>& buffers, const TargetInfo& target);

}  // namespace tangram::loop_ir

#endif  // COMPILER_LOOP_IR_LOWER_MATMULS_H_
