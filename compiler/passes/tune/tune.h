// The passes that put a static function into the form that suits a target, each in a file of its
// own.

#ifndef COMPILER_PASSES_TUNE_TUNE_H_
#define COMPILER_PASSES_TUNE_TUNE_H_

#include "compiler/ir/graph.h"
#include "compiler/target/target_info.h"

namespace tangram::passes {

// A sum of matmuls over a scan's steps, as a weight's gradient is, becomes one matmul after the
// scan. An operand that all steps share may be put into panels, which hoisting then does once.
absl::StatusOr<ir::Graph> arrange_loop_matmuls(ir::Function function, const TargetInfo& target);

// Long scatter_adds in a row, as the cotangents of several gathers from one tensor are, become one.
// It passes over their shared inputs once, and may be long enough for each thread to sum its own.
absl::StatusOr<ir::Graph> join_scatters(ir::Function function, const TargetInfo& target);
bool has_scatters_in_a_row(ir::Function function);

// A sum of tensors that are padded with zeros, as the cotangents of several slices of one tensor
// are, becomes a concatenation. It costs the tensor's size once, and not for each slice.
absl::StatusOr<ir::Graph> join_pads(ir::Function function);
bool has_sums_of_pads(ir::Function function);

// On the GPU, the matmuls of a convolution and of its two cotangents become calls of cuDNN, which
// needs no copy of the windows.
absl::StatusOr<ir::Graph> find_convolutions(ir::Function function, const TargetInfo& target);

// The cotangent of a convolution's input becomes a convolution, if the stride is 1.
absl::StatusOr<ir::Graph> transpose_windows(ir::Function function, const TargetInfo& target);

// Small and thin matmuls become multiplies and sums, which fuse with their neighbours.
absl::StatusOr<ir::Graph> expand_matmuls(ir::Function function, const TargetInfo& target);

// Blocks long sums, moves gathers ahead of elementwise ops, chooses the form of each scatter_add,
// and transposes what a broadcast repeats often. Simplifying afterwards would undo that transpose.
absl::StatusOr<ir::Graph> tune_ops(ir::Function function, const TargetInfo& target);

// Small reductions across ranks that do not need one another become one message for each type.
absl::StatusOr<ir::Graph> merge_reductions(ir::Function function);
bool has_reductions_to_merge(ir::Function function);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_TUNE_TUNE_H_
