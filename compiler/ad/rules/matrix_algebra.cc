#include "compiler/ad/rules/matrix_algebra.h"

#include <limits>

#include "compiler/composites/matrix_functions.h"
#include "compiler/ir/control.h"

namespace tangram::ad {

using ir::Op;
using ir::Triangle;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

Tangent matmul(Value a, const Tangent& b) {
  return b.through({a}, [](Value d, const Values& c) { return ir::matmul(c[0], d); });
}
Tangent matmul(const Tangent& a, Value b) {
  return a.through({b}, [](Value d, const Values& c) { return ir::matmul(d, c[0]); });
}
Tangent solve_left(Value a, Triangle triangle, const Tangent& b) {
  return b.through({a},
                   [&](Value d, const Values& c) { return ir::solve_left(c[0], triangle, d); });
}
Tangent solve_right(const Tangent& b, Value a, Triangle triangle) {
  return b.through({a},
                   [&](Value d, const Values& c) { return ir::solve_right(d, c[0], triangle); });
}
Tangent mapped(const Tangent& a, absl::FunctionRef<Value(Value)> build) {
  return a.through({}, [&](Value d, const Values&) { return build(d); });
}
Tangent adjoint(const Tangent& a) { return mapped(a, ir::adjoint); }
Tangent part_where_row(ir::OpKind comparison, const Tangent& a) {
  return mapped(a, [&](Value d) { return ir::part_where_row(comparison, d); });
}
Tangent real_diagonal(const Tangent& a) {
  return mapped(a, [](Value d) { return real(diagonal_of(d)); });
}

Tangent undefined_where(Value is_undefined, const Tangent& d) {
  constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
  return d.through({is_undefined}, [](Value own, const Values& c) {
    const auto always = [&](const Values& x) { return Values{select(c[0], kNaN, x[0])}; };
    const auto if_used = [&](const Values& x) {
      return Values{select(c[0] & not_equal(x[0], 0), kNaN, x[0])};
    };
    const auto back = [&](const Values& x) { return with_rule(LinearMap, x, if_used, if_used); };
    return with_rule(LinearMap, {own}, always, back).value()[0];
  });
}

bool has_block_sizes(Op op) { return ir::has_block_sizes(types_of(op.operands())); }

std::pair<Value, Value> sizes_in(Op op) {
  const Value a = op.input();
  const ir::Shape batch = first_of(a.shape(), a.rank() - 2);
  const auto size = [&](int64_t which) {
    if (has_block_sizes(op))
      return reshape(slice_axis(op.rhs(), a.rank() - 2, which, which + 1), batch);
    return broadcast_in_dim(extent_value(a.shape()[a.rank() - 2 + which], DType::i64), batch, {});
  };
  const Value rows = size(0);
  return {rows, size(1)};
}

Value past_the_factors(Op op, const ir::Shape& shape) {
  const auto [rows, columns] = sizes_in(op);
  const Value row = ir::iota({DType::i64, shape}, rows.rank());
  const Value is_past = ir::apply(Ge, {row, for_each_matrix(minimum(rows, columns), shape)});
  return ir::where_row(Eq, shape) & is_past;
}

Value noise_beside(Value sizes, Op op) {
  const auto [rows, columns] = sizes_in(op);
  const Value error = ir::rounding_error(convert(maximum(rows, columns), sizes.dtype()));
  const Value largest = reduce(ReduceMax, stop_gradient(sizes), {sizes.rank() - 1});
  return largest * for_each_matrix(error, largest.shape());
}

}  // namespace tangram::ad
