#include "compiler/composites/reflectors.h"

#include "compiler/ir/control.h"

namespace tangram::ir {
namespace {

using enum OpKind;

// One step of the LU factorization of I − Q without pivoting, on what is left of −Q. The pivot is
// τ, which is either zero or has a real part of at least 1.
Values eliminate(const Values& own) {
  const Shape shape = own[0].shape();
  const int64_t down = own[0].rank() - 2;
  const Value place = iota(own[1].type().with(DType::i32), down);
  const Value step = broadcast_in_dim(own[2], place.shape(), {});
  const Value is_here = equal(place, step);
  const Value is_later = greater(place, step);
  const auto here_in = [&](Value v) {
    return for_each_matrix(sum(select(is_here, v, 0), {down}), v.shape());
  };
  const Value given = sum(select(by_column(is_here, shape), own[0], 0), {down + 1});
  const Value is_skipped = less(real(here_in(given)), -0.5);
  const Value column = select(is_skipped, -given, given) + convert(is_here, given.dtype());
  const Value factors = by_row(select(is_later, column / here_in(column), column), shape);
  const Value row = sum(select(by_row(is_here, shape), own[0], 0), {down});
  const Value rest = select(by_row(is_later, shape) & by_column(is_later, shape),
                            own[0] - factors * by_column(row, shape), own[0]);
  return {select(by_column(is_here, shape), factors, rest), own[1] | (is_here & is_skipped)};
}

}  // namespace

// The product is I − V·T·Vᴴ, where T = (I + diag(τ)·(Vᴴ·V above its diagonal))⁻¹·diag(τ).
Value Reflectors::product(const Extent& columns) const {
  const Value v = part_where_row(Gt, vectors) + identity(vectors.type());
  const auto scaled_rows = [&](Value a) { return by_row(scales, a.shape()) * a; };
  const Value weights =
      solve_left(scaled_rows(matmul(adjoint(v), v)), {.lower = false, .unit = true},
                 scaled_rows(adjoint(with_size(v, columns, columns_of(v)))));
  return identity(resized(v, rows_of(v), columns)) - matmul(v, weights);
}

Value Reflectors::times(Value c, bool is_adjoint) const {
  const Value v = part_where_row(Gt, vectors) + identity(vectors.type());
  const auto scaled_products = [&](Value a) {
    const Value products = matmul(adjoint(v), a);
    return by_row(is_adjoint ? conj(scales) : scales, products.shape()) * products;
  };
  return c - matmul(v, solve_left(scaled_products(v), {.lower = is_adjoint, .unit = true},
                                  scaled_products(c)));
}

// I − Q = V·U, where U is upper triangular with τ on its diagonal.
absl::StatusOr<RecoveredReflectors> RecoveredReflectors::of(Value q) {
  const Extent k = columns_of(q);
  const Value top = -stop_gradient(with_size(q, k, k));
  TG_ASSIGN_OR_RETURN(const Values rough,
                      scan({top, full(diagonal_of(top).type().with(DType::boolean), 0)},
                           {iota({DType::i32, {k}}, 0)}, k, /*reverse=*/false, eliminate));
  const Value difference = identity(q.type()) - select(by_column(rough[1], q.shape()), -q, q);
  // What those factors leave is near the identity, so Lu does not pivot, and brings its derivative.
  const Value rest = solve_right(solve_left(rough[0], {.unit = true}, with_size(difference, k, k)),
                                 rough[0], {.lower = false});
  const Value u = matmul(part_where_row(Le, factorize(kLu, rest)[0]), part_where_row(Le, rough[0]));
  return RecoveredReflectors{{solve_right(difference, u, {.lower = false}), diagonal_of(u)},
                             rough[1]};
}

Reflectors RecoveredReflectors::as_in_lapack() const {
  const Value vectors = select(by_column(is_skipped, all.vectors.shape()), 0, all.vectors);
  return {with_tangent(vectors, all.vectors),
          with_tangent(select(is_skipped, 0, all.scales), all.scales)};
}

}  // namespace tangram::ir
