// Triangular factorizations and solves. docs/linalg.md says what holds at their singular points.

#include <algorithm>
#include <string>
#include <string_view>

#include "compiler/ad/rules/matrix.h"

#include "compiler/ad/rules/matrix_algebra.h"
#include "compiler/composites/cholesky_derivatives.h"
#include "compiler/composites/matrix_functions.h"
#include "compiler/ir/matrix_types.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Triangle;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

Tangent with_size(const Tangent& a, const ir::Extent& rows, const ir::Extent& columns) {
  return mapped(a, [&](Value d) { return ir::with_size(d, rows, columns); });
}

// Where the position along `axis` is at least the matrix's own `first`.
Value from(Value first, const ir::Shape& shape, int64_t axis) {
  return ir::apply(Ge, {ir::iota({DType::i64, shape}, axis), for_each_matrix(first, shape)});
}

// Along the last axis. It is past the end if there is none.
Value first_where(Value flags) {
  const int64_t last = flags.rank() - 1;
  return reduce(ReduceMin,
                select(flags, iota(flags.type().with(DType::i64), last), ir::kMaxElements), {last});
}

Value is_in_block(Op op, const ir::Shape& shape) {
  const auto [rows, columns] = sizes_in(op);
  return logical_not(from(rows, shape, rows.rank()) | from(columns, shape, rows.rank() + 1));
}

// Zero outside the block that a factorization works on.
Tangent in_block(Op op, const Tangent& d) {
  if (!has_block_sizes(op)) return d;
  return select(is_in_block(op, d.type().shape), d, d.zero(d.type()));
}

Tangent through_call(std::string_view callee, const Tangent& d, Value l) {
  return d.through({l}, [&](Value own, const Values& c) { return with_root(callee, own, c[0]); });
}

}  // namespace

Tangents linearize_cholesky(Op op, const Tangent& da) {
  // A smaller matrix's solves become generated code, which fuses and runs across the batch:
  // see Unrolling::most_rows_solved.
  constexpr int64_t kFewestRowsCalled = 17;
  const Value l = op.result();
  const bool is_small = rows_of(l).is_static() && rows_of(l).size() < kFewestRowsCalled;
  if (!is_small && !is_complex(l.dtype())) return {through_call(ir::kCholeskyTangent, da, l)};
  return {da.through({l}, [](Value d, const Values& c) { return cholesky_tangent(d, c[0]); })};
}

// The tangent Y solves Y·Lᵀ + L·Yᵀ = D, and the cotangent S solves 2·S·L = G in the lower triangle.
// So a change of L moves to the right side.
Tangent linearize_cholesky_derivative(Op op, const Tangent& d, const Tangent& dl) {
  const std::string callee = op.get(ir::attr::callee);
  if (dl.is_zero()) return through_call(callee, d, op.rhs());
  const Tangent lower = part_where_row(Ge, dl);
  const Tangent change =
      matmul(2 * op.result(), callee == ir::kCholeskyTangent ? adjoint(lower) : lower);
  return through_call(callee, d - change, op.rhs());
}

void transpose_cholesky_derivative(const LinearOp& op, const Cotangent& dy) {
  const bool is_tangent = op.spec.get(ir::attr::callee) == ir::kCholeskyTangent;
  op.send(0, [&] {
    const Value dx = with_root(is_tangent ? ir::kCholeskyCotangent : ir::kCholeskyTangent,
                               dy.settled(), op.operands[1].coefficient);
    if (!dy.discards()) return Cotangent(dx);
    const Value is_kept = reduce(ReduceMax, dy.mask(), {dx.rank() - 2, dx.rank() - 1});
    return Cotangent::masked(dx, for_each_matrix(is_kept, dx.shape()));
  });
}

// dX = A⁻¹·(dB − dA·X), with the part of dA that is read.
Tangent linearize_solve(Op op, const Tangent& db, const Tangent& da) {
  const Triangle triangle = ir::triangle_of(op.spec());
  const ir::OpKind strictly = triangle.lower ? Gt : Lt;
  const ir::OpKind with_diagonal = triangle.lower ? Ge : Le;
  if (da.is_zero()) return solve_left(op.rhs(), triangle, db);
  return solve_left(
      op.rhs(), triangle,
      db - matmul(part_where_row(triangle.unit ? strictly : with_diagonal, da), op.result()));
}

void transpose_solve(const LinearOp& op, const Cotangent& dx) {
  const Triangle triangle = ir::triangle_of(op.spec);
  const Value a = ir::adjoint(op.operands[1].coefficient);
  op.send(0, [&] {
    const Value db = ir::solve_left(a, {!triangle.lower, triangle.unit}, dx.settled());
    if (!dx.discards()) return Cotangent(db);
    const Value is_kept = reduce(ReduceMax, dx.mask(), {db.rank() - 2});
    return Cotangent::masked(db, by_column(is_kept, db.shape()));
  });
}

// dL·U + L·dU = P·dA. With the leading squares L₁ and U₁, L₁⁻¹·P·dA·U₁⁻¹ has L₁⁻¹·dL₁ below its
// diagonal, and dU₁·U₁⁻¹. Only a pivot that has rows below it is ever divided by.
Tangents linearize_lu(Op op, const Tangent& da) {
  const ir::Shape shape = op.result().shape();
  const ir::Extent m = rows_of(op.result());
  const ir::Extent n = columns_of(op.result());
  const ir::Extent k = least(m, n);
  const int64_t down = op.result().rank() - 2;
  const Value pivots = diagonal_of(with_size(op.result(), k, k));
  const auto [rows, columns] = sizes_in(op);
  const Value is_spare = from(minimum(rows - 1, columns), pivots.shape(), down);
  // The factors jump from a zero pivot on, and are kept out of the derivative of those ahead of it.
  const Value first_zero = first_where(equal(pivots, 0) & logical_not(is_spare));
  const Value is_undefined = from(first_zero, shape, down) & from(first_zero, shape, down + 1);
  const Value both = select(is_undefined, 0, op.result());
  const Value square = with_size(both, k, k);
  const Value is_replaced = is_spare | from(first_zero, pivots.shape(), down);
  const Value u =
      select(ir::where_row(Eq, square.shape()) & by_row(is_replaced, square.shape()), 1, square);

  const Tangent permuted = in_block(op, da.through({op.results()[2]}, [](Value d, const Values& c) {
    return rows_in_order(d, c[0]);
  }));
  const Tangent top = solve_left(square, {.unit = true}, with_size(permuted, k, n));
  const Tangent inner = solve_right(with_size(top, k, k), u, {.lower = false});
  const Tangent below = part_where_row(Gt, inner);
  const Tangent du = top - matmul(below, ir::part_where_row(Le, with_size(both, k, n)));
  const Value l = ir::part_where_row(Gt, with_size(both, m, k)) + identity(resized(both, m, k));
  const Tangent dl = m == k && !has_block_sizes(op)
                         ? matmul(l, below)
                         : solve_right(with_size(permuted, m, k), u, {.lower = false}) -
                               matmul(l, part_where_row(Le, inner));
  const Tangent d = select(ir::where_row(Gt, shape), with_size(dl, m, n), with_size(du, m, n));
  return {in_block(op, undefined_where(is_undefined, d))};
}

// The first columns fix Q. Qᴴ·dQ is skew, and dR·R⁻¹ is upper triangular with a real diagonal.
Tangents linearize_qr(Op op, const Tangent& given) {
  // Dividing by a smaller pivot, and multiplying by it again, would cost too many digits.
  constexpr double kSmall = 0x1p-10;
  const Tangent da = in_block(op, given);
  const ir::Extent k = rows_of(op.results()[1]);
  const Value square = with_size(op.results()[1], k, k);
  const ir::Shape shape = square.shape();
  const int64_t down = square.rank() - 2;
  const Value pivots = abs(diagonal_of(square));
  const Value noise = noise_beside(transposed(abs(square)), op);
  const auto [rows, columns] = sizes_in(op);
  // The other columns fix the last of a real square Q, so its pivot is not needed.
  const Value needed = minimum(is_complex(square.dtype()) ? rows : rows - 1, columns);
  const Value is_spare = from(needed, pivots.shape(), down);
  // Q jumps from a dependent column on, and is kept out of the derivative of those ahead of it.
  const Value first_lost = first_where(ir::apply(Le, {pivots, noise}) & logical_not(is_spare));
  const Value is_undefined = from(first_lost, op.result().shape(), down + 1);
  const Value q = select(is_undefined, 0, op.result());
  const Value largest = for_each_matrix(ir::largest_size(square), pivots.shape());
  const Value is_replaced = from(first_lost, pivots.shape(), down) |
                            (is_spare & ir::apply(Le, {pivots, largest * kSmall}));
  const Value stand_in = convert(select(equal(largest, 0), 1, largest), square.dtype());
  const Value r =
      select(by_row(is_replaced, shape), identity(square.type()) * by_row(stand_in, shape), square);

  const Tangent ratio = solve_right(with_size(da, rows_of(q), k), r, {.lower = false});
  const Tangent inner = matmul(ir::adjoint(q), ratio);
  const Tangent lower = ir::lower_half(r.type()) * inner;
  const Tangent upper = part_where_row(Le, inner - (lower - adjoint(lower)));
  const Tangent dq = ratio - matmul(q, upper);

  // R = Qᴴ·A always holds, but takes more arithmetic than the square R does.
  const bool is_square = k == columns_of(op.input()) && !has_block_sizes(op);
  const Value a =
      has_block_sizes(op) ? select(is_in_block(op, op.input().shape()), op.input(), 0) : op.input();
  const Value is_faint = ir::apply(Le, {pivots, reduce(ReduceMax, abs(square), {down}) * kSmall});
  const Value is_general =
      is_square ? any_of(is_replaced | is_faint) : ir::full({DType::boolean, {}}, 1);
  const Tangent dr = da.through({is_general, q, r, a}, [&](Value d, const Values& c) {
    const Value of_q = dq.materialized();
    const Value of_r = upper.materialized();
    const auto product = [&](int64_t takes_a) {
      if (is_square && !takes_a) return Values{ir::matmul(of_r, c[2])};
      const Value turned = ir::matmul(ir::adjoint(of_q), c[3]);
      return Values{turned + ir::matmul(ir::adjoint(c[1]), d)};
    };
    return ir::part_where_row(Le, switch_on(c[0], 2, product).value()[0]);
  });
  const ir::Shape wide = dr.type().shape;
  const Value is_past_lost = from(first_lost, wide, down) & ir::where_row(Le, wide);
  return {in_block(op, undefined_where(is_undefined, dq)),
          in_block(op, undefined_where(is_past_lost, dr))};
}

}  // namespace tangram::ad
