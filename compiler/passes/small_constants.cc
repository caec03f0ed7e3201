#include "compiler/passes/small_constants.h"

#include <optional>

#include "compiler/ir/op_builders.h"
#include "compiler/reference/evaluator.h"

namespace tangram::passes {
namespace {

using enum ir::OpKind;

constexpr int64_t kLongestSide = 8;
constexpr int64_t kMostElements = kLongestSide * kLongestSide;
constexpr int kMaxDepth = 4;

bool is_small(const ir::Type& type) {
  return type.is_static() && type.element_count() <= kMostElements;
}

// These are not folded, since other rewrites look for them: an integer may be an index that counts.
bool stays_an_op(ir::OpKind kind, DType dtype) {
  return kind == BroadcastInDim || kind == Iota || is_integer(dtype);
}

bool can_fold(ir::OpKind kind) {
  return ir::is_elementwise(kind) || kind == BroadcastInDim || kind == Iota || kind == Transpose ||
         kind == Reshape || kind == Slice || kind == Reverse || kind == Pad || kind == Concatenate;
}

bool is_known(ir::Value x, int depth) {
  const ir::Op op = x.producer();
  if (!op || depth == kMaxDepth) return false;
  if (op.kind() == Constant) return is_small(x.type());
  return stays_an_op(op.kind(), x.dtype()) && can_fold(op.kind()) && op.kind() != Concatenate &&
         std::ranges::all_of(op.operands(),
                             [&](ir::Value operand) { return is_known(operand, depth + 1); }) &&
         is_small(x.type());
}

Array elements_of(ir::Value x) {
  const ir::Op op = x.producer();
  return op.kind() == Constant ? op.elements()
                               : reference::evaluate(op.spec(), map(op.operands(), elements_of));
}

}  // namespace

ir::Value fold_small_constants(const ir::OpSpec& spec, const ir::Values& operands) {
  if (!can_fold(spec.kind) || stays_an_op(spec.kind, spec.result.dtype) || !is_small(spec.result) ||
      !std::ranges::all_of(operands, [](ir::Value x) { return is_known(x, 0); }))
    return {};
  const ir::Value folded = ir::constant(reference::evaluate(spec, map(operands, elements_of)));
  const std::optional<Array> splat = splat_of(folded);
  return splat ? ir::full(spec.result.shape, *splat) : folded;
}

ir::Value short_iota_as_broadcast(const ir::OpSpec& spec) {
  const ir::Type& type = spec.result;
  const int64_t axis = spec.get(ir::attr::axis);
  if (!type.is_static() || is_small(type) || type.shape[axis].size() > kLongestSide) return {};
  return broadcast_in_dim(ir::iota({type.dtype, {type.shape[axis]}}, 0), type.shape, {axis});
}

}  // namespace tangram::passes
