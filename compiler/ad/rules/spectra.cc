// Eigenvalues and singular values, with their vectors. Within a cluster these rules are right only
// for a function of its subspace; limits/limits.h mends the rest.

#include <cmath>
#include <limits>

#include "compiler/ad/rules/matrix.h"
#include "compiler/ad/rules/matrix_algebra.h"
#include "compiler/composites/marks.h"
#include "compiler/composites/matrix_functions.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

// 1/x, or 0 where x is lost in `noise`, which has one number for each matrix.
Value inverse_or_zero(Value x, Value noise) {
  const Value is_lost =
      ir::apply(Le, {mark(abs(x), {ir::Role::kGap}), for_each_matrix(noise, x.shape())});
  return select(is_lost, 0, 1 / select(is_lost, 1, x));
}

// 1/(wⱼ − wᵢ), damped by the op's `eps` if it has one.
Value inverse_gaps(Op op, Value w, Value noise, const ir::Shape& shape) {
  const Value gap = by_column(w, shape) - by_row(w, shape);
  const double eps = op.get(ir::attr::eps);
  if (Array::scalar(w.dtype(), eps).real(0) == 0) return inverse_or_zero(gap, noise);
  const Value length = hypot(gap, eps);
  return gap / length / length;
}

// In each column, 1 over the element that is kept real, and zeros.
Value inverse_anchors(Value v) {
  const Ints down = {v.rank() - 2};
  const Value size = select(equal(imag(v), 0), abs(real(v)), -1);
  const Value is_largest = equal(size, by_column(reduce(ReduceMax, size, down), v.shape()));
  const Value rows = ir::iota(v.type().with(DType::i64), down[0]);
  const Value is_anchor = equal(
      rows,
      by_column(reduce(ReduceMin, select(is_largest, rows, ir::kMaxElements), down), v.shape()));
  return select(is_anchor, 1 / select(is_anchor, real(v), 1), 0);
}

// The repeated values that lack a vector: one of theirs leaves next to no pivot in the `lu` of all.
Value defective_values(Value is_repeat, Value lu) {
  const Value pivots = abs(diagonal_of(lu));
  const Value is_dependent = less(pivots, std::sqrt(ir::epsilon_of(pivots.dtype())));
  const Value in_pair = by_row(is_dependent, lu.shape()) | by_column(is_dependent, lu.shape());
  return reduce(ReduceMax, is_repeat & in_pair, {lu.rank() - 1});
}

}  // namespace

// The Hermitian part of Uᴴ·dA·V turns U and V alike, and its skew part turns them apart.
Tangents linearize_svd(Op op, const Tangent& da) {
  const Value u = op.results()[0];
  const Value s = op.results()[1];
  const Value v = ir::adjoint(op.results()[2]);
  const Tangent da_v = matmul(da, v);
  const Tangent inner = matmul(ir::adjoint(u), da_v);
  const ir::Shape square = inner.type().shape;
  const Value noise = noise_beside(s, op);
  const Tangent even = mapped(inner, ir::hermitian_part);
  const Tangent alike = convert(inverse_gaps(op, s, noise, square), u.dtype()) * even;
  const Tangent apart =
      convert(inverse_or_zero(by_row(s, square) + by_column(s, square), noise), u.dtype()) *
      (inner - even);
  Tangent du = matmul(u, alike + apart);
  Tangent dv = matmul(v, alike - apart);
  // The longer factor also leaves its own span.
  const Value inverse = convert(inverse_or_zero(s, noise), u.dtype());
  const auto weights = [&](ir::OpKind comparison, const ir::Shape& shape) {
    const auto [rows, columns] = sizes_in(op);
    const Value is_longer = for_each_matrix(ir::apply(comparison, {rows, columns}), s.shape());
    return by_column(select(is_longer, inverse, 0), shape);
  };
  if (rows_of(u) != columns_of(u) || has_block_sizes(op))
    du = du + weights(Gt, u.shape()) * (da_v - matmul(u, inner));
  if (rows_of(v) != columns_of(v) || has_block_sizes(op)) {
    const Tangent pulled = matmul(adjoint(da), u);
    dv = dv + weights(Lt, v.shape()) * (pulled - matmul(v, adjoint(inner)));
  }
  return {du, real_diagonal(inner), adjoint(dv)};
}

Tangents linearize_eigh(Op op, const Tangent& da) {
  const Value w = op.results()[0];
  const Value v = op.results()[1];
  const Tangent inner = matmul(ir::adjoint(v), matmul(mapped(da, ir::hermitian_part), v));
  return {real_diagonal(inner),
          matmul(v, convert(inverse_gaps(op, w, noise_beside(abs(w), op), v.shape()), v.dtype()) *
                        inner)};
}

// Each vector also moves along itself, by what keeps its length 1 and its largest element real.
Tangents linearize_eig(Op op, const Tangent& da) {
  const Value w = op.results()[0];
  const Value is_padding = past_the_factors(op, op.input().shape());
  const Value v = select(is_padding, 1, op.results()[1]);
  const Values factors = ir::factorize(ir::kLu, v);
  const Tangent inner =
      matmul(convert(da, v.dtype()), v).through(factors, [](Value d, const Values& lu) {
        return solve_with_lu(lu, d);
      });
  const Value is_spare = diagonal_of(is_padding);
  const Value has_no_gap =
      ir::where_row(Eq, v.shape()) | by_row(is_spare, v.shape()) | by_column(is_spare, v.shape());
  const Value gap = by_column(w, v.shape()) - by_row(w, v.shape());
  // A gap that is all rounding would give a finite number of no meaning.
  const Value is_lost =
      ir::apply(Le, {abs(gap), for_each_matrix(noise_beside(abs(w), op), v.shape())});
  const Value divisor = select(is_lost, std::numeric_limits<double>::quiet_NaN(), gap);
  const Tangent free = matmul(v, select(has_no_gap, 0, 1 / select(has_no_gap, 1, divisor)) * inner);
  const Tangent along = free.through({conj(v), inverse_anchors(v)}, [](Value d, const Values& c) {
    const Value stretch = real(c[0] * d);
    return by_column(sum(complex(stretch, c[1] * imag(d)), {d.rank() - 2}), d.shape());
  });
  const Value is_defective = defective_values(is_lost & logical_not(has_no_gap), factors[0]);
  return {undefined_where(is_defective, mapped(inner, ir::diagonal_of)), free - v * along};
}

}  // namespace tangram::ad
