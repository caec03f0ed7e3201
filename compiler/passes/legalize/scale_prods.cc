#include <ranges>

#include "compiler/composites/folding.h"
#include "compiler/ir/scaling.h"
#include "compiler/passes/legalize/legalize.h"
#include "compiler/passes/rewrite.h"
#include "compiler/passes/simplify.h"
#include "compiler/support/integers.h"
#include "compiler/support/status.h"

namespace tangram::passes {
namespace {

using ir::Scaled;
using ir::Value;
using enum ir::OpKind;

// The product of so many mantissas is in the range of f32.
constexpr int64_t kProductBlock = 32;

Scaled product_of_block(const Scaled& x, int64_t axis) {
  return Scaled{reduce(ReduceProd, x.mantissa, {axis}), sum(x.exponent, {axis})}.normalized();
}

Scaled product_along(Scaled x, int64_t axis) {
  for (int64_t size = x.mantissa.shape()[axis].size(); size > kProductBlock;) {
    size = ceil_div(size, kProductBlock);
    ir::Shape blocks = x.mantissa.shape();
    blocks[axis] = size;
    blocks.insert(blocks.begin() + axis, kProductBlock);
    x = padded_with_ones(x, axis, size * kProductBlock);
    x = product_of_block(x.moved([&](Value part, double) { return reshape(part, blocks); }), axis);
  }
  return product_of_block(x, axis);
}

// A real one takes its factors in turn, and a complex one in runs of doubling length.
Value running_product(Value x, int64_t axis) {
  if (is_float(x.dtype()))
    return convert(cumulative(Cumprod, convert(x, DType::f64), axis), x.dtype());
  const auto combine = [](const ir::Values& a, const ir::Values& b) {
    const Scaled both = (Scaled{a[0], a[1]} * Scaled{b[0], b[1]}).normalized();
    return ir::Values{both.mantissa, both.exponent};
  };
  const Scaled factors = Scaled::of(x);
  const ir::Values totals = ir::running_fold({factors.mantissa, factors.exponent}, axis, combine);
  return Scaled{totals[0], totals[1]}.value();
}

Value scale_product(ir::Op op, const ir::Values& operands) {
  if (op.kind() != ReduceProd && op.kind() != Cumprod) return {};
  const Value x = operands[0];
  if (!is_inexact(x.dtype()) || is_empty(x.shape())) return {};
  if (op.kind() == Cumprod) return running_product(x, op.get(ir::attr::axis));
  const Ints axes = op.get(ir::attr::axes);
  if (product(ir::pick(x.type().sizes(), axes)) <= 2) return {};
  Scaled total = Scaled::of(x);
  for (int64_t axis : std::views::reverse(axes)) total = product_along(total, axis);
  return total.value();
}

}  // namespace

absl::StatusOr<ir::Graph> scale_prods(ir::Function function) {
  TG_ASSIGN_OR_RETURN(const ir::Graph scaled, rewrite(function, scale_product));
  return drop_derivative_markers(scaled.entry());
}

}  // namespace tangram::passes
