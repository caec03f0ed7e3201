// Triangular factorizations and solves. docs/linalg.md says what holds at their singular points.

#include <algorithm>

#include "compiler/ad/rules.h"
#include "compiler/ad/rules/matrix_algebra.h"
#include "compiler/ir/matrix_functions.h"
#include "compiler/ir/matrix_rules.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Triangle;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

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
    const Value db = ir::solve_left(a, {!triangle.lower, triangle.unit}, dx.settled());
    if (!dx.discards()) return Cotangent(db);
    const Value is_kept = reduce(ReduceMax, dx.mask(), {db.rank() - 2});
    return Cotangent::masked(db, by_column(is_kept, db.shape()));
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

}  // namespace

void add_matrix_rules(Rules& rules) {
  rules.linearize(TriangularSolve, linearize_solve);
  rules.transpose(TriangularSolve, Linearity::kNumerator, transpose_solve);
  rules.factors(Cholesky, linearize_cholesky);
  rules.factors(Lu, linearize_lu);
  rules.factors(Qr, linearize_qr);
}

}  // namespace tangram::ad
