// det and slogdet. The derivative of det is trace(adjugate · da), so most of this is about an
// adjugate that can itself be differentiated at any rank.

#include <cmath>
#include <numbers>

#include "compiler/composites/equilibration.h"
#include "compiler/composites/indexing.h"
#include "compiler/composites/matrix_functions.h"
#include "compiler/composites/two_by_two.h"
#include "compiler/ir/control.h"

namespace tangram::ir {
namespace {

using enum OpKind;

// The adjugate of a matrix of up to this many rows is written out as a polynomial.
constexpr int64_t kMostExpanded = 4;

// mantissa·2^exponent, with one exponent for each matrix.
struct Extended {
  Value mantissa;
  Value exponent;
};

Value product_of(Value v) { return reduce(ReduceProd, v, {v.rank() - 1}); }

// The exponents follow the running product, so that the product of the mantissas stays near 1.
Extended extended_product(Value factors) {
  const int64_t last = factors.rank() - 1;
  const Value wide = convert(factors, widest_of(factors.dtype()));
  const Value logarithms = log(abs(stop_gradient(wide))) / std::numbers::ln2;
  const Value steps = select(is_finite(logarithms), logarithms, 0);
  const Value running = cumulative(Cumsum, steps, last);
  const Value exponents =
      convert(apply(Round, {running}) - apply(Round, {running - steps}), DType::i32);
  return {convert(product_of(with_exponent_added(wide, -exponents)), factors.dtype()),
          sum(exponents, {last})};
}

// Of a permutation in which step i swapped i and swaps[i].
Value sign_of_swaps(Value swaps, DType dtype) {
  return product_of(select(equal(swaps, iota(swaps.type(), swaps.rank() - 1)), 1,
                           full(swaps.type().with(dtype), -1)));
}

Extended determinant_from(const Values& lu) {
  const Extended product = extended_product(diagonal_of(lu[0]));
  return {product.mantissa * sign_of_swaps(lu[1], lu[0].dtype()), product.exponent};
}

Value inverse_from(const Values& lu) { return solve_with_lu(lu, identity(lu[0].type())); }

// It is accurate however small the pivots are, unless one is zero. Its derivatives are not.
Extended adjugate_from(const Values& lu) {
  const Extended determinant = determinant_from(lu);
  return {times_each(inverse_from(lu), determinant.mantissa), determinant.exponent};
}

// Laplace's expansion of the minor that follows each element, cyclically.
Value expanded_adjugate(Value a) {
  const int64_t n = rows_of(a).size();
  if (n <= 1) return full_like(a, 1);
  const int64_t down = a.rank() - 2;
  const Value two = concatenate({a, a}, down);
  const Value four = concatenate({two, two}, down + 1);
  const auto expand = [&](const auto& self, int64_t row, const Ints& columns) -> Value {
    Value total;
    for (int64_t i = 0; i < std::ssize(columns); ++i) {
      Ints others = columns;
      others.erase(others.begin() + i);
      Value term =
          slice_axis(slice_axis(four, down, row, row + n), down + 1, columns[i], columns[i] + n);
      if (!others.empty()) term = term * self(self, row + 1, others);
      if (i % 2 == 1) term = -term;
      total = total ? total + term : term;
    }
    return total;
  };
  const Value minors = transposed(expand(expand, 1, axes_between(1, n)));
  if (n % 2 == 1) return minors;
  const Type type = a.type().with(DType::i32);
  return select(equal((iota(type, down) + iota(type, down + 1)) & 1, 0), minors, -minors);
}

// Elimination with complete pivoting, which leaves the small pivots for last. It has no derivative.
// Elements are compared by their size before `scaling`.
struct Pivoted {
  static absl::StatusOr<Pivoted> of(Value scaled, const Equilibration& scaling) {
    const Value order = iota(scaling.rows().type(), scaled.rank() - 2);
    const Value sign = full(scaling.total().type().with(scaled.dtype()), 1);
    const Extent n = rows_of(scaled);
    TG_ASSIGN_OR_RETURN(
        const Values last,
        scan({stop_gradient(scaled), order, order, sign}, {iota({DType::i32, {n}}, 0)}, n,
             /*reverse=*/false, [&](const Values& own) {
               return Pivoted{own[0], own[1], own[2], own[3]}.after(own[4], scaling);
             }));
    return Pivoted{last[0], last[1], last[2], last[3]};
  }

  Values after(Value step, const Equilibration& scaling) const {
    const Shape shape = factors.shape();
    const int64_t down = factors.rank() - 2;
    const Value place = iota(rows.type(), down);
    const Value here = broadcast_in_dim(step, place.shape(), {});
    const Value is_here = equal(place, here);
    const Value is_later = greater(place, here);
    const auto where_both = [&](Value is) { return by_row(is, shape) & by_column(is, shape); };

    // A key has an element's exponent, row and column, in 16 bits each.
    const auto field = [](Value x, int position) {
      return convert(x, DType::i64) << 16 * position;
    };
    const Value orders = binary_order(factors, -1e8) +
                         by_row(take_along_axis(scaling.rows(), rows, down), shape) +
                         by_column(take_along_axis(scaling.columns(), columns, down), shape);
    const Value keys = field(maximum(orders + 20'000, 1), 2) + field(by_row(place, shape), 1) +
                       field(by_column(place, shape), 0);
    const Value best =
        reduce(ReduceMax, select(where_both(is_here | is_later), keys, 0), {down, down + 1});
    Value new_sign = sign;
    const auto swap_in = [&](int position) {
      const Value chosen = convert((best >> 16 * position) & 0xffff, DType::i32);
      new_sign =
          select(equal(chosen, broadcast_in_dim(step, chosen.shape(), {})), new_sign, -new_sign);
      const Value there = for_each_matrix(chosen, place.shape());
      return select(is_here, there, select(equal(place, there), here, place));
    };
    const Value row_order = swap_in(1);
    const Value column_order = swap_in(0);
    const Value a = take_along_axis(rows_in_order(factors, row_order),
                                    by_column(column_order, shape), down + 1);

    const Value column = sum(select(by_column(is_here, shape), a, 0), {down + 1});
    const Value pivot = for_each_matrix(sum(select(is_here, column, 0), {down}), place.shape());
    const Value row = sum(select(by_row(is_here, shape), a, 0), {down});
    const Value ratios = by_column(row / select(equal(pivot, 0), 1, pivot), shape);
    return {select(where_both(is_later), a - by_row(column, shape) * ratios,
                   select(by_row(is_here, shape) & by_column(is_later, shape), ratios, a)),
            take_along_axis(rows, row_order, down), take_along_axis(columns, column_order, down),
            new_sign};
  }

  Value factors;  // L with the pivots, and above it U without its ones.
  Value rows;     // Their orders.
  Value columns;
  Value sign;
};

// The adjugate of an identity matrix, some of whose last few ones may be zeros. The leading block
// is eliminated, and only what that leaves is expanded.
Value adjugate_by_blocks(Value g, Value is_leading) {
  const Shape shape = g.shape();
  const int64_t down = g.rank() - 2;
  const Value is_inside = by_row(is_leading, shape) & by_column(is_leading, shape);
  const Values lu = factorize(kLu, select(is_inside, g, identity(g.type())));
  const Value inverse = select(is_inside, inverse_from(lu), 0);

  // The identity's last columns. Where a matrix turns out to have too few, some are zero.
  const Type thin = resized(g, rows_of(g), kMostExpanded).with(DType::i32);
  const Value n = broadcast_in_dim(extent_value(rows_of(g), DType::i32), thin.shape, {});
  const Value last = convert(equal(iota(thin, down) + iota(thin, down + 1) + 1, n), g.dtype());
  const Value right = last - matmul(inverse, matmul(g, last));
  const Value left = transposed(last) - matmul(matmul(transposed(last), g), inverse);
  const Value present = matmul(transposed(last), last);
  const Value rest = matmul(left, matmul(g, last)) + (identity(present.type()) - present);

  const Value inner = expanded_adjugate(rest);
  const Value of_rest = sum(slice_axis(transposed(inner) * rest, down, 0, 1), {down, down + 1});
  return times_each(times_each(inverse, of_rest) + matmul(right, matmul(inner, left)),
                    product_of(diagonal_of(lu[0])));
}

// At any rank. With constant factors, whose zero pivots are replaced, a = L·G·U. G is diagonal,
// with zeros for those pivots and ones for the others, and has all of the derivative.
absl::StatusOr<Extended> adjugate_by_pivoting(Value a, const Equilibration& scaling,
                                              bool has_derivatives) {
  TG_ASSIGN_OR_RETURN(const Pivoted pivoted, Pivoted::of(a, scaling));
  const Shape shape = a.shape();
  const int64_t down = a.rank() - 2;
  const double epsilon = epsilon_of(a.dtype());
  const Value given = diagonal_of(pivoted.factors);
  const Value place = iota(pivoted.rows.type(), down);
  const Value n = broadcast_in_dim(extent_value(rows_of(a), DType::i32), place.shape(), {});
  const Value is_leading = less(place + kMostExpanded, n);
  const int least_order = 1 - largest_exponent(a.dtype());
  const Value is_zero = less(binary_order(given, least_order - 1), least_order);

  // A leading zero has to stay invertible, and becomes a rounding error.
  const Value largest = for_each_matrix(largest_size(a), place.shape());
  const Value stand_in =
      select(equal(largest, 0), 1, largest) * select(is_leading, epsilon, full_like(largest, 1));
  const Value pivots = select(is_zero, convert(stand_in, a.dtype()), given);
  const Value kept = convert(is_leading | logical_not(is_zero), a.dtype());
  const Value on_diagonal = where_row(Eq, shape);
  const auto permutation = [&](Value order) {
    return convert(equal(by_row(order, shape), by_column(place, shape)), a.dtype());
  };
  const Value left = solve_left(select(on_diagonal, by_row(pivots, shape), pivoted.factors), {},
                                permutation(pivoted.rows));
  const Value right = solve_right(transposed(permutation(pivoted.columns)), pivoted.factors,
                                  {.lower = false, .unit = true});

  Value middle;
  if (has_derivatives) {
    const Value change = matmul(left, matmul(a - stop_gradient(a), right));
    // With a lost pivot in the leading block, rounding swamps the derivatives of higher orders.
    const Value is_swamped =
        reduce(ReduceMax, is_leading & less(abs(pivots), largest * std::sqrt(epsilon)), {down});
    middle =
        adjugate_by_blocks(select(on_diagonal, by_row(kept, shape), 0) + change, is_leading) +
        zero_until_order(a, select(is_swamped, kMostExpanded + 1, zeros_like(scaling.total())));
  } else {
    const Value others = product_of(select(on_diagonal, 1, by_column(kept, shape)));
    middle = select(on_diagonal, by_row(others, shape), 0);
  }
  const Extended product = extended_product(pivots);
  const Value factor = product.mantissa * pivoted.sign;
  return Extended{times_each(matmul(right, matmul(middle, left)), factor), product.exponent};
}

// Of `a`, given the factors of its scaled form. Only its value is needed for a first derivative,
// and that seldom takes more than those.
absl::StatusOr<Value> cofactors_of(Value a, const Equilibration& scaling, const Values& lu) {
  const Shape shape = a.shape();
  const Value scaled = scaling.scaled(a);
  const auto unscaled = [&](const Extended& adjugate) {
    return with_exponent_added(
        transposed(adjugate.mantissa),
        for_each_matrix(adjugate.exponent + scaling.total(), shape) - scaling.exponents(shape));
  };
  const Extended usual = adjugate_from(lu);
  const Value is_sound = is_finite(largest_size(usual.mantissa));
  const Value has_failed = is_nan(largest_size(lu[0]));
  const Value is_usual = for_each_matrix(is_sound | has_failed, shape);
  if (const Extent n = rows_of(a); n.is_static() && n.size() <= kMostExpanded) {
    const Value expanded = unscaled({expanded_adjugate(scaled), zeros_like(usual.exponent)});
    return with_tangent(select(is_usual, unscaled(usual), expanded), expanded);
  }

  const auto by_pivoting = [&](bool has_derivatives) -> absl::StatusOr<Value> {
    TG_ASSIGN_OR_RETURN(const Extended adjugate,
                        adjugate_by_pivoting(has_derivatives ? scaled : stop_gradient(scaled),
                                             scaling, has_derivatives));
    return unscaled(adjugate);
  };
  const Value plain = unscaled(usual);
  TG_ASSIGN_OR_RETURN(const Values value,
                      switch_on(any_of(logical_not(is_sound | has_failed)), 2,
                                [&](int64_t is_singular) -> absl::StatusOr<Values> {
                                  if (!is_singular) return Values{plain};
                                  TG_ASSIGN_OR_RETURN(const Value any_rank, by_pivoting(false));
                                  return Values{select(is_usual, plain, any_rank)};
                                }));

  // Each further derivative of determinant times inverse may lose a factor of the condition number.
  const Value condition = largest_size(scaled) * largest_size(inverse_from(lu));
  const Value is_tame =
      less(condition, std::pow(epsilon_of(a.dtype()), -0.25)) & logical_not(scaling.is_applied());
  TG_ASSIGN_OR_RETURN(const Values moving,
                      switch_on(any_of(logical_not(is_tame | has_failed)), 2,
                                [&](int64_t is_delicate) -> absl::StatusOr<Values> {
                                  if (!is_delicate)
                                    return Values{unscaled(adjugate_from(factorize(kLu, scaled)))};
                                  TG_ASSIGN_OR_RETURN(const Value any_rank, by_pivoting(true));
                                  return Values{any_rank};
                                }));
  return with_tangent(value[0], moving[0]);
}

}  // namespace

absl::StatusOr<Value> determinant(Value a) {
  if (is_two_by_two(a)) return two_by_two_determinant(a);
  const Equilibration scaling(a);
  const Values lu = factorize(kLu, scaling.scaled(stop_gradient(a)));
  const auto value = [&](const Values&) {
    const Extended own = determinant_from(lu);
    return with_exponent_added(own.mantissa, own.exponent + scaling.total());
  };
  return with_derivative({a}, value, [&](const Values& own) -> absl::StatusOr<Values> {
    TG_ASSIGN_OR_RETURN(const Value cofactors, cofactors_of(own[0], scaling, lu));
    return Values{sum(cofactors * own[2], {a.rank() - 2, a.rank() - 1})};
  });
}

Values signed_log_determinant(Value a) {
  const Equilibration scaling(a);
  const Values lu = factorize(kLu, scaling.scaled(a));
  const Value pivots = diagonal_of(lu[0]);
  const Value logarithm = sum(log(abs(pivots)), {pivots.rank() - 1});
  return {sign_of_swaps(lu[1], a.dtype()) * product_of(sign(pivots)),
          logarithm + convert(scaling.total(), logarithm.dtype()) * std::numbers::ln2};
}

}  // namespace tangram::ir
