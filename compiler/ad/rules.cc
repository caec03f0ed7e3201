#include "compiler/ad/rules.h"

#include <utility>

namespace tangram::ad {

using ir::Op;
using ir::OpKind;

ir::Values LinearOp::coefficients_from(int64_t first) const {
  ir::Values values;
  for (const Operand& operand : std::span(operands).subspan(first))
    values.push_back(operand.coefficient);
  return values;
}

const Rules& Rules::all() {
  static const Rules* const rules = [] {
    auto* created = new Rules;
    add_elementwise_rules(*created);
    add_check_rules(*created);
    add_contraction_rules(*created);
    add_indexing_rules(*created);

    add_reduction_rules(*created);

    add_structure_rules(*created);
    return created;
  }();
  return *rules;
}

const Rules::Linearize* Rules::find_linearize(OpKind kind) const {
  const auto found = linearize_.find(kind);
  return found == linearize_.end() ? nullptr : &found->second;
}

const Rules::Transpose* Rules::find_transpose(OpKind kind) const {
  const auto found = transpose_.find(kind);
  return found == transpose_.end() ? nullptr : &found->second;
}

void Rules::linearize(OpKind kind, Linearize rule) { linearize_[kind] = std::move(rule); }

void Rules::linearize(OpKind kind, Tangent (*rule)(Op, const Tangent&)) {
  linearize(kind, [rule](Op op, const Tangents& d) { return rule(op, d[0]); });
}

void Rules::linearize(OpKind kind, Tangent (*rule)(Op, const Tangent&, const Tangent&)) {
  linearize(kind, [rule](Op op, const Tangents& d) { return rule(op, d[0], d[1]); });
}

void Rules::linear(OpKind kind, Transpose rule) {
  linearize(kind, [](Op op, const Tangents& d) {
    std::vector<Factor> operands;
    for (ir::Value operand : op.operands()) {
      operands.push_back(is_inexact(operand.dtype()) ? Factor(d[operands.size()])
                                                     : Factor(operand));
    }
    return apply_linear(op.spec(), operands);
  });
  transpose(kind, std::move(rule));
}

void Rules::linear(OpKind kind,
                   Cotangent (*rule)(const ir::OpSpec&, const ir::Type&, const Cotangent&)) {
  linear(kind, [rule](const LinearOp& op, const Cotangent& dy) {
    op.send(0, [&] { return rule(op.spec, op.operands[0].type, dy); });
  });
}

}  // namespace tangram::ad
