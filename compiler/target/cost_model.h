// The judgements on which the graph's passes and its lowering to loops have to agree.

#ifndef COMPILER_TARGET_COST_MODEL_H_
#define COMPILER_TARGET_COST_MODEL_H_

#include <utility>

#include "compiler/ir/graph.h"
#include "compiler/target/target_info.h"

namespace tangram {

// A matmul's operand, by the role of each axis.
struct MatmulOperand {
  ir::Value value;
  Ints batch;
  Ints free;
  Ints contracting;
};

std::pair<MatmulOperand, MatmulOperand> matmul_operands(ir::Value lhs, ir::Value rhs,
                                                        const ir::DotAxes& axes);

// Any other gains more as multiplies and sums, which fuse with their neighbours.
bool is_worth_blocking(const MatmulOperand& lhs, const MatmulOperand& rhs,
                       const TargetInfo& target);

struct MatmulSizes {
  int64_t batch;
  int64_t rows;
  int64_t columns;
  int64_t contraction;
};

bool is_for_cublas(const MatmulSizes& sizes, const TargetInfo& target);

// Whether axes of these extents, in a tensor of `shape`, are short enough to be written out.
bool are_unrolled(const Ints& extents, const Ints& shape, const TargetInfo& target);

// The first of the short trailing axes.
int64_t first_unrolled_axis(const Ints& shape, const TargetInfo& target);

// Whether it adds so many updates, anywhere in a smaller tensor, that each thread should sum its
// own.
bool is_long_scatter(const ir::OpSpec& spec, const ir::Values& operands, const TargetInfo& target);

}  // namespace tangram

#endif  // COMPILER_TARGET_COST_MODEL_H_
