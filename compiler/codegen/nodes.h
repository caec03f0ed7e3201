// The parts of a nest's body that are the same for every target.

#ifndef COMPILER_CODEGEN_NODES_H_
#define COMPILER_CODEGEN_NODES_H_

#include "compiler/codegen/code.h"
#include "compiler/loop_ir/nest.h"

namespace tangram::codegen {

// There is a counter for each outer loop, up to the last in which `index` has a step.
Reg value_of(const loop_ir::Index& index, const Regs& counters);

// Of a node that is an op. Null if that has no code.
Reg emit_op(const loop_ir::Nest& nest, const loop_ir::Node& node, const Regs& operands);

// What an output that reduces or updates makes of two values.
Reg emit_combination(const loop_ir::Nest& nest, const loop_ir::Output& output, Reg a, Reg b);

// Whether its terms are products that can be added with one rounding.
bool sums_products(const loop_ir::Nest& nest, const loop_ir::Output& output);

}  // namespace tangram::codegen

#endif  // COMPILER_CODEGEN_NODES_H_
