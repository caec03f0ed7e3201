// Factorizations and solves. docs/linalg.md says what holds at their singular points.

#include <algorithm>

#include "compiler/ad/rules.h"
#include "compiler/ir/matrix_functions.h"
#include "compiler/ir/matrix_rules.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Triangle;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

// ---- Matrix algebra on tangents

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
Tangent mapped(const Tangent& a, absl::FunctionRef<Value(Value)> map) {
  return a.through({}, [&](Value d, const Values&) { return map(d); });
}
Tangent adjoint(const Tangent& a) { return mapped(a, ir::adjoint); }
Tangent part_where_row(ir::OpKind comparison, const Tangent& a) {
  return mapped(a, [&](Value d) { return ir::part_where_row(comparison, d); });
}
Tangent real_diagonal(const Tangent& a) {
  return mapped(a, [](Value d) { return real(diagonal_of(d)); });
}

// ---- Sizes. No rule is chosen by whether a matrix is tall or wide, unless its type says so.

bool has_block_sizes(Op op) { return ir::has_block_sizes(types_of(op.operands())); }

// The numbers of rows and of columns that a factorization works on, as an i64 for each matrix.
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

// The part of a diagonal that lies past the factors'.
Value past_the_factors(Op op, const ir::Shape& shape) {
  const auto [rows, columns] = sizes_in(op);
  const Value row = ir::iota({DType::i64, shape}, rows.rank());
  const Value is_past = ir::apply(Ge, {row, for_each_matrix(minimum(rows, columns), shape)});
  return ir::where_row(Eq, shape) & is_past;
}

// Weights that keep the lower triangle, and half the diagonal.
Value lower_half(const ir::Type& type) {
  const Value triangle = convert(ir::where_row(Ge, type.shape), type.dtype);
  return triangle - 0.5 * identity(type);
}

// Of two lower triangles. Large ones go in strips of columns, which skip half the arithmetic.
Value lower_product(Value a, Value b) {
  constexpr int64_t kFewestRows = 256;
  constexpr int64_t kStrips = 4;
  if (!a.type().is_static() || a.shape().back().size() < kFewestRows) return ir::matmul(a, b);
  const int64_t n = a.shape().back().size();
  const int64_t rows = a.rank() - 2;
  Values strips;
  for (int64_t strip = 0; strip < kStrips; ++strip) {
    const int64_t first = strip * n / kStrips;
    const auto corner = [&](Value x, int64_t last) {
      return slice_axis(slice_axis(x, rows, first, n), rows + 1, first, last);
    };
    strips.push_back(pad_axis(ir::matmul(corner(a, n), corner(b, (strip + 1) * n / kStrips)),
                              Array::scalar(a.dtype(), 0), rows, first, 0));
  }
  return concatenate(strips, rows + 1);
}

// ---- Spectra

// What rounding leaves of a zero beside the last axis of `sizes`.
Value noise_beside(Value sizes, Op op) {
  const auto [rows, columns] = sizes_in(op);
  const Value order =
      convert(maximum(rows, columns), sizes.dtype()) * (4 * ir::epsilon_of(sizes.dtype()));
  const Value largest = reduce(ReduceMax, stop_gradient(sizes), {sizes.rank() - 1});
  return largest * for_each_matrix(order, largest.shape());
}

// 1/x, or 0 where x is lost in `noise`, which has one number for each matrix.
Value inverse_or_zero(Value x, Value noise) {
  const Value is_lost = ir::apply(Le, {abs(x), for_each_matrix(noise, x.shape())});
  return select(is_lost, 0, 1 / select(is_lost, 1, x));
}

// 1/(wⱼ − wᵢ), damped by the op's `eps` if it has one.
Value inverse_gaps(Op op, Value w, Value noise, const ir::Shape& shape) {
  const Value gap = by_column(w, shape) - by_row(w, shape);
  const double eps = op.spec().number("eps");
  if (Array::scalar(w.dtype(), eps).real(0) == 0) return inverse_or_zero(gap, noise);
  const Value length = hypot(gap, eps);
  return gap / length / length;
}

// ---- Rules

// dL = L·Φ(L⁻¹·dA·L⁻ᴴ), where Φ keeps the lower triangle and half the diagonal.
Tangents linearize_cholesky(Op op, const Tangent& da) {
  const Value l = op.result();
  const Tangent whitened = solve_right(solve_left(l, {}, mapped(da, ir::hermitian_part)),
                                       ir::adjoint(l), {.lower = false});
  return {(lower_half(l.type()) * whitened).through({l}, [](Value d, const Values& c) {
    return lower_product(c[0], d);
  })};
}

Triangle triangle_of(const ir::OpSpec& spec) {
  return {spec.integer("lower") != 0, spec.integer("unit") != 0};
}

// dX = A⁻¹·(dB − dA·X), with the part of dA that is read.
Tangent linearize_solve(Op op, const Tangent& db, const Tangent& da) {
  const Triangle triangle = triangle_of(op.spec());
  const ir::OpKind strictly = triangle.lower ? Gt : Lt;
  const ir::OpKind with_diagonal = triangle.lower ? Ge : Le;
  if (da.is_zero()) return solve_left(op.rhs(), triangle, db);
  return solve_left(
      op.rhs(), triangle,
      db - matmul(part_where_row(triangle.unit ? strictly : with_diagonal, da), op.result()));
}

void transpose_solve(const LinearOp& op, const Cotangent& dx) {
  const Triangle triangle = triangle_of(op.spec);
  const Value a = ir::adjoint(op.operands[1].coefficient);
  op.send(0, [&] {
    return Cotangent(ir::solve_left(a, {!triangle.lower, triangle.unit}, dx.settled()));
  });
}

// With L and U made square by an identity, L⁻¹·P·dA·U⁻¹ has L⁻¹·dL below its diagonal, and dU·U⁻¹.
absl::StatusOr<Tangents> linearize_lu(Op op, const Tangent& da) {
  const Value both = op.result();
  const ir::Extent m = rows_of(both);
  const ir::Extent n = columns_of(both);
  for (const ir::Extent& size : {m, n}) {
    if (const absl::Status status = check_square_size(both, size); !status.ok())
      return error("the derivative of tg.lu {}", status.message());
  }
  const Value l = with_size(ir::part_where_row(Gt, both), m, m) + identity(resized(both, m, m));
  const Value missing = convert(past_the_factors(op, resized(both, n, n).shape), both.dtype());
  const Value u = with_size(ir::part_where_row(Le, both), n, n) + missing;
  const Tangent permuted = da.through(
      {op.results()[2]}, [](Value d, const Values& c) { return rows_in_order(d, c[0]); });
  const Tangent inner = solve_right(solve_left(l, {}, permuted), u, {.lower = false});
  const Tangent dl = matmul(l, part_where_row(Gt, inner));
  return Tangents{dl + matmul(part_where_row(Le, inner), u)};
}

// For a square R. Qᴴ·dQ is skew, and dR·R⁻¹ is upper triangular with a real diagonal.
Tangents linearize_tall_qr(Op op, Value r, const Tangent& da) {
  const Value q = op.result();
  // A dependent column gets a finite derivative, so that it spoils none of those ahead of it.
  const Value noise = by_column(noise_beside(transposed(abs(r)), op), r.shape());
  const Value is_dependent = ir::where_row(Eq, r.shape()) & ir::apply(Le, {abs(r), noise});
  const Tangent ratio = solve_right(da, select(is_dependent, 1, r), {.lower = false});
  const Tangent inner = matmul(ir::adjoint(q), ratio);
  const Tangent lower = lower_half(r.type()) * inner;
  const Tangent upper = inner - (lower - adjoint(lower));
  return {ratio - matmul(q, upper), matmul(part_where_row(Le, upper), r)};
}

Tangents linearize_qr(Op op, const Tangent& da) {
  const Value q = op.results()[0];
  const Value r = op.results()[1];
  if (rows_of(r) == columns_of(r) && !has_block_sizes(op)) return linearize_tall_qr(op, r, da);
  // The first columns fix Q, and R = Qᴴ·A.
  const ir::Extent k = rows_of(r);
  const Tangent leading = mapped(da, [&](Value d) { return with_size(d, rows_of(d), k); });
  const Tangent dq = linearize_tall_qr(op, with_size(r, k, k), leading)[0];
  return {dq, part_where_row(Le, matmul(ir::adjoint(q), da - matmul(dq, r)))};
}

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

// Each vector also moves along itself, by what keeps its length 1 and its largest element real.
Tangents linearize_eig(Op op, const Tangent& da) {
  const Value w = op.results()[0];
  const Value is_padding = past_the_factors(op, op.input().shape());
  const Value v = select(is_padding, 1, op.results()[1]);
  const Tangent inner = matmul(convert(da, v.dtype()), v)
                            .through(ir::factorize(Lu, v), [](Value d, const Values& lu) {
                              return solve_with_lu(lu, d);
                            });
  const Value is_spare = diagonal_of(is_padding);
  const Value has_no_gap =
      ir::where_row(Eq, v.shape()) | by_row(is_spare, v.shape()) | by_column(is_spare, v.shape());
  const Value gap = by_column(w, v.shape()) - by_row(w, v.shape());
  const Tangent free = matmul(v, select(has_no_gap, 0, 1 / select(has_no_gap, 1, gap)) * inner);
  const Tangent along = free.through({conj(v), inverse_anchors(v)}, [](Value d, const Values& c) {
    const Value stretch = real(c[0] * d);
    return by_column(sum(complex(stretch, c[1] * imag(d)), {d.rank() - 2}), d.shape());
  });
  return {mapped(inner, ir::diagonal_of), free - v * along};
}

}  // namespace

void add_matrix_rules(Rules& rules) {
  rules.linearize(TriangularSolve, linearize_solve);
  rules.transpose(TriangularSolve, Linearity::kNumerator, transpose_solve);
  rules.factors(Cholesky, linearize_cholesky);
  rules.factors(Lu, linearize_lu);
  rules.factors(Qr, linearize_qr);
  rules.factors(Svd, linearize_svd);
  rules.factors(Eigh, linearize_eigh);
  rules.factors(Eig, linearize_eig);
}

}  // namespace tangram::ad
