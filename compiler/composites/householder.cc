#include "compiler/composites/householder.h"

#include "compiler/composites/bits.h"
#include "compiler/composites/indexing.h"
#include "compiler/composites/ordering.h"
#include "compiler/ir/control.h"

namespace tangram::ir {
namespace {

using enum OpKind;

// Where the position along the last axis of `shape` compares so with the scalar `step`.
Value where_place(OpKind comparison, const Shape& shape, Value step) {
  return apply(comparison, {iota({DType::i32, shape}, std::ssize(shape) - 1),
                            broadcast_in_dim(step, shape, {})});
}

Value length_along(Value x, int64_t axis) {
  const Value largest = stop_gradient(reduce(ReduceMax, abs(x), {axis}));
  const Value unit = select(equal(largest, 0), 1, largest);
  const Value scaled = abs(x) / unreduce(unit, x.shape(), {axis});
  return unit * sqrt(sum(scaled * scaled, {axis}));
}

// As larfg: the reflection whose adjoint clears the elements of `x` after the one at `first`.
struct Reflection {
  Reflection(Value x, Value first) {
    const Shape shape = x.shape();
    const int64_t last = x.rank() - 1;
    const Value is_first = where_place(Eq, shape, first);
    const Value is_later = where_place(Gt, shape, first);
    const Value alpha = sum(select(is_first, x, 0), {last});
    const Value is_done =
        logical_not(reduce(ReduceMax, is_later & not_equal(x, 0), {last})) & equal(imag(alpha), 0);
    const Value length = length_along(select(is_first | is_later, x, 0), last);
    const Value beta =
        convert(select(is_done, real(alpha), -copysign(length, real(alpha))), x.dtype());
    const Value gap = select(is_done, 1, alpha - beta);
    scale = select(is_done, 0, -gap / select(is_done, 1, beta));
    vector = select(is_first, 1, select(is_later, x / for_each_matrix(gap, shape), 0));
    packed = select(is_later, vector, select(is_first, for_each_matrix(beta, shape), x));
  }

  // Hᴴ·a.
  Value on_rows(Value a) const {
    const Value v = by_row(vector, a.shape());
    return a - times_each(v * by_column(sum(conj(v) * a, {a.rank() - 2}), a.shape()), conj(scale));
  }

  Value vector;
  Value scale;
  Value packed;  // What LAPACK leaves in the place of x.
};

Value column_at(Value a, Value step) {
  return sum(select(where_place(Eq, a.shape(), step), a, 0), {a.rank() - 1});
}

// The columns before `step` are finished, and that one becomes `column`.
Value advanced(Value a, Value step, Value column, Value later) {
  return select(where_place(Gt, a.shape(), step), later,
                select(where_place(Eq, a.shape(), step), by_row(column, a.shape()), a));
}

Value steps_last(Value stacked) {
  return transpose(stacked, concat(axes_between(1, stacked.rank()), Ints{0}));
}

Values reduce_column(const Values& own) {
  const Value a = own[0];
  const Reflection h(column_at(a, own[1]), own[1] + 1);
  const Value later = select(where_place(Gt, a.shape(), own[1]), a, 0);
  return {advanced(a, own[1], h.packed, h.on_rows(adjoint(h.on_rows(adjoint(later))))), h.scale};
}

Values pivot_and_reflect(const Values& own) {
  const Value step = own[3];
  const Shape shape = own[1].shape();
  const int64_t last = own[1].rank() - 1;
  const Value left = transposed(own[0]);
  const Value lengths =
      length_along(select(where_place(Ge, left.shape(), step), stop_gradient(left), 0), last + 1);
  const Value is_open = where_place(Ge, shape, step);
  const Value has_fixed = for_each_matrix(reduce(ReduceMax, own[2] & is_open, {last}), shape);
  const Value merit =
      select(is_open, select(has_fixed, convert(own[2], lengths.dtype()), lengths), -1);
  const Value pivot = for_each_matrix(first_extremum(ReduceMax, merit, {last}, DType::i32), shape);
  const Value place = iota({DType::i32, shape}, last);
  const Value here = broadcast_in_dim(step, shape, {});
  const Value swap = select(equal(place, here), pivot, select(equal(place, pivot), here, place));

  const Value a = take_along_axis(own[0], by_column(swap, own[0].shape()), last + 1);
  const Reflection h(column_at(a, step), step);
  return {advanced(a, step, h.packed, h.on_rows(a)), take_along_axis(own[1], swap, last),
          take_along_axis(own[2], swap, last), h.scale};
}

}  // namespace

absl::StatusOr<Value> extended(Value u, Value q, const Extent& columns) {
  if (columns == columns_of(u)) return u;
  TG_RETURN_IF_ERROR(check_matrix(resized(u, rows_of(u), columns)));
  TG_ASSIGN_OR_RETURN(const auto reflectors, RecoveredReflectors::of(q));
  const int64_t last = u.rank() - 1;
  return concatenate(
      {u, slice_axis(reflectors.all.product(columns), last, columns_of(u).size(), columns.size())},
      last);
}

absl::StatusOr<Value> completed(Value u) {
  TG_RETURN_IF_ERROR(check_square_size(u, rows_of(u)));
  return extended(u, factorize(kQr, u)[0], rows_of(u));
}

absl::StatusOr<Values> hessenberg_form(Value a) {
  TG_RETURN_IF_ERROR(check_square(a.type()));
  const int64_t steps = std::max<int64_t>(rows_of(a).size() - 1, 0);
  TG_ASSIGN_OR_RETURN(const Values all, scan({a}, {iota({DType::i32, {steps}}, 0)}, steps,
                                             /*reverse=*/false, reduce_column));
  return Values{all[0], steps_last(all[1])};
}

absl::StatusOr<Values> pivoted_qr(Value a, Value is_fixed) {
  const Shape shape = concat(first_of(a.shape(), a.rank() - 2), Shape{columns_of(a)});
  if (is_fixed.shape() != shape)
    return error("needs a flag for each column of {}, not {}", a.type(), is_fixed.type());
  const Extent steps = least(rows_of(a), columns_of(a));
  TG_ASSIGN_OR_RETURN(const Values all, scan({a, iota({DType::i32, shape}, a.rank() - 2), is_fixed},
                                             {iota({DType::i32, {steps}}, 0)}, steps,
                                             /*reverse=*/false, pivot_and_reflect));
  return Values{all[0], all[1], steps_last(all[3])};
}

}  // namespace tangram::ir
