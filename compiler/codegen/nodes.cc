#include "compiler/codegen/nodes.h"

#include "compiler/codegen/math/elementwise.h"

namespace tangram::codegen {

Reg value_of(const loop_ir::Index& index, const Regs& counters) {
  Reg sum = integer(index.offset);
  for (size_t loop = 0; loop < counters.size(); ++loop) {
    if (index.steps[loop] != 0) sum = sum + counters[loop] * integer(index.steps[loop]);
  }
  return sum;
}

Reg emit_op(const loop_ir::Nest& nest, const loop_ir::Node& node, const Regs& operands) {
  return emit_elementwise({node.op, nest.nodes[node.operands.back()].dtype, node.dtype,
                           static_cast<int64_t>(node.bits)},
                          operands);
}

Reg emit_combination(const loop_ir::Nest& nest, const loop_ir::Output& output, Reg a, Reg b) {
  const DType dtype = nest.nodes[output.node].dtype;
  const ir::OpKind repeated = output.update ? output.update->scatter : output.reduction.value();
  return emit_elementwise({ir::combiner_of(repeated), dtype, dtype}, {a, b});
}

bool sums_products(const loop_ir::Nest& nest, const loop_ir::Output& output) {
  const loop_ir::Node& term = nest.nodes[output.node];
  return output.reduction == ir::OpKind::ReduceSum && term.op == ir::OpKind::Mul &&
         is_float(term.dtype);
}

}  // namespace tangram::codegen
