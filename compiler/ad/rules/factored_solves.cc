#include "compiler/ad/rules/factored_solves.h"

#include "compiler/ad/rules/matrix_algebra.h"
#include "compiler/composites/indexing.h"
#include "compiler/composites/origins.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Origin;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

// A triangular solve, and where its matrix comes from.
struct Solve {
  explicit Solve(Op call)
      : op(call),
        triangle(ir::triangle_of(call.spec())),
        matrix(Origin::of(call.rhs(), triangle)) {}

  // Whether it reads that triangle of that factor, transposed or not.
  bool reads(std::string_view callee, size_t result, ir::Triangle part) const {
    return matrix.is_result(callee, result) && matrix.value.type() == op.rhs().type() &&
           (matrix.is_in_order() || matrix.is_transposed()) && triangle.unit == part.unit &&
           triangle.lower == (part.lower != matrix.is_transposed());
  }

  Op factorization() const { return matrix.value.producer(); }

  Tangent applied_to(const Tangent& b, const Linearizing& values) const {
    return solve_left(values.primal_of(op.rhs()), triangle, b);
  }

  Op op;
  ir::Triangle triangle;
  Origin matrix;
};

// Row order[i] of the result is row i of `x`.
Value rows_put_back(Value x, Value order) {
  const int64_t down = x.rank() - 2;
  const ir::Indexing indexing{
      .indexed = {down}, .walks = ir::walks_in_step(x.rank(), {down}), .unique = true};
  return scatter(ScatterAdd, zeros_like(x), x, {by_row(order, x.shape())}, indexing);
}

// The op whose result has the elements of `x`, in the same order.
Op maker_of(Value x) {
  const Origin origin = Origin::of(x);
  return origin.is_in_order() && !origin.is_conjugated ? origin.value.producer() : Op(nullptr);
}

// dM·x, where M is the product of the two triangles that are solved with in turn.
std::optional<Tangent> change_of_product(const Solve& first, const Solve& second,
                                         const Linearizing& values) {
  if (first.matrix.value != second.matrix.value || !first.triangle.lower || second.triangle.lower)
    return std::nullopt;
  const Value x = values.primal_of(second.op.result());
  const bool are_alike = first.matrix.is_conjugated == second.matrix.is_conjugated;
  const auto da = [&] {
    const Tangent own = values.tangent_of(first.factorization().input());
    return first.matrix.is_conjugated ? mapped(own, ir::conj) : own;
  };
  if (first.reads(ir::kCholesky, 0, {}) && second.reads(ir::kCholesky, 0, {}) &&
      are_alike != is_complex(x.dtype()))
    return matmul(mapped(da(), ir::hermitian_part), x);

  const bool is_transposed = first.matrix.is_transposed();
  if (!are_alike || !(is_transposed ? second : first).reads(ir::kLu, 0, {.unit = true}) ||
      !(is_transposed ? first : second).reads(ir::kLu, 0, {.lower = false}))
    return std::nullopt;
  // M is P·A, or its transpose. The vectors are permuted, and not the matrix.
  const Value order = values.primal_of(first.factorization().results()[2]);
  if (is_transposed) return matmul(mapped(da(), ir::transposed), rows_put_back(x, order));
  return matmul(da(), x).through({order},
                                 [](Value d, const Values& c) { return rows_in_order(d, c[0]); });
}

// dx = M⁻¹·(db − dM·x).
std::optional<Tangent> linearize_pair(const Solve& first, const Solve& second,
                                      const Linearizing& values) {
  if (first.op.result().type() != second.op.result().type()) return std::nullopt;
  const std::optional<Tangent> change = change_of_product(first, second, values);
  if (!change) return std::nullopt;
  return second.applied_to(first.applied_to(values.tangent_of(first.op.lhs()) - *change, values),
                           values);
}

// If `product` is Qᴴ·b for the Q of `qr`: the axes of its other operand, as those of b.
std::optional<Ints> axes_of_right_side(Op product, Op qr) {
  const auto axes = ir::DotAxes::of(product.spec());
  const Origin q = Origin::of(product.lhs());
  const int64_t down = qr.input().rank() - 2;
  const Ints columns = axes.rhs_free(product.rhs().rank());
  const Ints own_axes =
      ir::concat(axes.lhs_batch, axes.lhs_contracting, axes.lhs_free(product.lhs().rank()));
  if (q.value != qr.result() || q.is_conjugated != is_complex(q.value.dtype()) ||
      std::ssize(axes.lhs_batch) != down || axes.lhs_contracting.size() != 1 ||
      columns.size() > 1 || product.lhs().rank() != down + 2)
    return std::nullopt;
  for (int64_t axis = 0; axis < down + 2; ++axis) {
    if (q.axes[own_axes[axis]] != (q.value.shape()[axis] == 1 ? -1 : axis)) return std::nullopt;
  }
  return ir::concat(axes.rhs_batch, axes.rhs_contracting, columns);
}

// x = R⁻¹·Qᴴ·b has dx = R⁻¹·(Qᴴ·(db − dA·x) + R⁻ᴴ·dAᴴ·(b − A·x)).
std::optional<Tangent> linearize_least_squares(Op product, const Solve& solve,
                                               const Linearizing& values) {
  if (!solve.reads(ir::kQr, 1, {.lower = false}) || !solve.matrix.is_in_order() ||
      solve.matrix.is_conjugated)
    return std::nullopt;
  const Op qr = solve.factorization();
  const std::optional<Ints> axes = axes_of_right_side(product, qr);
  if (!axes) return std::nullopt;
  const Value x = values.primal_of(solve.op.result());
  const Value q = values.primal_of(qr.result());
  const auto as_matrix = [&](Value b) {
    return reshape(transpose(b, *axes), resized(x, rows_of(q), columns_of(x)).shape);
  };
  const Tangent da = values.tangent_of(qr.input());
  Tangent rest =
      matmul(ir::adjoint(q), mapped(values.tangent_of(product.rhs()), as_matrix) - matmul(da, x));
  if (rows_of(q) != columns_of(q)) {
    const Value b = as_matrix(values.primal_of(product.rhs()));
    const Value residual = b - ir::matmul(q, ir::matmul(ir::adjoint(q), b));
    rest = rest + solve_left(ir::adjoint(values.primal_of(solve.op.rhs())), {},
                             matmul(adjoint(da), residual));
  }
  return solve.applied_to(rest, values);
}

}  // namespace

std::optional<Tangent> linearize_factored_solve(Op op, const Linearizing& values) {
  if (!calls(op, ir::kTriangularSolve) || values.tangent_of(op.rhs()).is_zero())
    return std::nullopt;
  const Op before = maker_of(op.lhs());
  if (calls(before, ir::kTriangularSolve)) return linearize_pair(Solve(before), Solve(op), values);
  if (before && before.kind() == DotGeneral)
    return linearize_least_squares(before, Solve(op), values);
  return std::nullopt;
}

}  // namespace tangram::ad
