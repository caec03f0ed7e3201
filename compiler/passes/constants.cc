#include "compiler/passes/constants.h"

#include <optional>

#include "compiler/ir/op_builders.h"
#include "compiler/reference/evaluator.h"

namespace tangram::passes {
namespace {

using enum ir::OpKind;

constexpr int64_t kLongestSide = 8;
constexpr int64_t kMostElements = kLongestSide * kLongestSide;
constexpr int64_t kMostData = 1 << 16;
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

// How many elements there are in the constant that `x` is a view of. Nothing if there is none, or
// if a view on the way is larger; a splat counts as 0.
std::optional<int64_t> size_of_data(ir::Value x) {
  if (is_half(x.dtype())) return std::nullopt;
  if (splat_of(x)) return 0;
  int64_t largest = 0;
  for (int depth = 0; x.producer() && x.type().is_static() && depth < kMaxDepth;
       ++depth, x = x.producer().input()) {
    const ir::OpKind kind = x.producer().kind();
    const int64_t size = x.type().element_count();
    if (kind == Constant && size >= largest) return size;
    if (kind != BroadcastInDim && kind != Transpose && kind != Reshape && kind != Slice) break;
    largest = std::max(largest, size);
  }
  return std::nullopt;
}

Array elements_of(ir::Value x) {
  const ir::Op op = x.producer();
  return op.kind() == Constant ? op.elements()
                               : reference::evaluate(op.spec(), map(op.operands(), elements_of));
}

ir::Value evaluated(const ir::OpSpec& spec, const ir::Values& operands) {
  const ir::Value folded = ir::constant(reference::evaluate(spec, map(operands, elements_of)));
  const std::optional<Array> splat = splat_of(folded);
  return splat ? ir::full(spec.result.shape, *splat) : folded;
}

}  // namespace

ir::Value fold_small_constants(const ir::OpSpec& spec, const ir::Values& operands) {
  if (!can_fold(spec.kind) || stays_an_op(spec.kind, spec.result.dtype) || !is_small(spec.result) ||
      !std::ranges::all_of(operands, [](ir::Value x) { return is_known(x, 0); }))
    return {};
  return evaluated(spec, operands);
}

ir::Value DataFolder::fold(const ir::OpSpec& spec, const ir::Values& operands) {
  const bool is_extremum =
      spec.kind == ReduceMax || spec.kind == ReduceMin || spec.kind == ScatterMax;
  if ((!ir::is_elementwise(spec.kind) && !is_extremum) || is_half(spec.result.dtype)) return {};
  int64_t stored = 0;
  int64_t work = 0;
  for (const ir::Value operand : operands) {
    const std::optional<int64_t> own = size_of_data(operand);
    if (!own || !operand.type().is_static()) return {};
    stored = std::max(stored, *own);
    work = std::max(work, operand.type().element_count());
  }
  if (work == 0 || work > stored || stored > kMostData) return {};
  const int64_t cost = stored * std::max<int64_t>(ir::info(spec.kind).cost, 1);
  if (cost > budget_) return {};
  budget_ -= cost;
  return evaluated(spec, operands);
}

ir::Value short_iota_as_broadcast(const ir::OpSpec& spec) {
  const ir::Type& type = spec.result;
  const int64_t axis = spec.get(ir::attr::axis);
  if (!type.is_static() || is_small(type) || type.shape[axis].size() > kLongestSide) return {};
  return broadcast_in_dim(ir::iota({type.dtype, {type.shape[axis]}}, 0), type.shape, {axis});
}

}  // namespace tangram::passes
