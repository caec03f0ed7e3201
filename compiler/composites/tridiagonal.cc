#include "compiler/composites/tridiagonal.h"

#include <limits>

#include "compiler/composites/matrix_functions.h"

namespace tangram::ir {
namespace {

// An equation is its three coefficients, from the diagonal on, and its right-hand sides.
// This takes the one that is left over and the next. It gives the new leftover, and a row of U.
Values eliminate(const Values& own) {
  const Values left = {own[0], own[1], zeros_like(own[0]), own[2]};
  const Values next = all_after(own, 3);
  const Value swaps = less(abs(left[0]), abs(next[0]));
  Values kept;
  Values other;
  for (size_t i = 0; i < left.size(); ++i) {
    const Value which = for_each_matrix(swaps, left[i].shape());
    kept.push_back(select(which, next[i], left[i]));
    other.push_back(select(which, left[i], next[i]));
  }
  const Value factor = other[0] / select(equal(kept[0], 0), 1, kept[0]);
  Values reduced;
  for (size_t i = 1; i < kept.size(); ++i)
    reduced.push_back(other[i] - times_each(kept[i], factor));
  return concat(reduced, kept);
}

// From the two unknowns after it, and a row of U.
Values substitute(const Values& own) {
  const Value rest = own[5] - times_each(own[0], own[3]) - times_each(own[1], own[4]);
  const Value x = rest / for_each_matrix(own[2], rest.shape());
  return {x, own[0], x};
}

}  // namespace

absl::StatusOr<Value> Tridiagonal::solve(Value b, bool perturbs) const {
  const Type wanted{b.dtype(), first_of(b.shape(), b.rank() - 1)};
  for (const Value diagonal : {below, on, above}) {
    if (diagonal.type() != wanted)
      return error("needs diagonals of {} for {}, not {}", wanted, b.type(), diagonal.type());
  }
  const int64_t n = rows_of(b).size();
  if (n == 0) return b;
  const int64_t axis = b.rank() - 2;
  const auto rows_first = [&](Value x) { return transpose(x, with_first(axis, x.rank())); };
  const Array zero = Array::scalar(b.dtype(), 0);
  const Value inside = pad_axis(slice_axis(above, axis, 0, n - 1), zero, axis, 0, 1);
  const Values rows = map(Values{below, on, inside, b}, rows_first);
  const Values first = map(all_after(rows, 1), [](Value x) {
    return reshape(slice_axis(x, 0, 0, 1), all_after(x.shape(), 1));
  });
  // An equation of zeros follows the last.
  const Values later = map(rows, [&](Value x) { return pad_axis(x, zero, 0, -1, 1); });
  TG_ASSIGN_OR_RETURN(const Values all, scan(first, later, n, /*reverse=*/false, eliminate));

  Values u = all_after(all, 3);
  if (perturbs) {
    const Value size = maximum(abs(u[0]), maximum(abs(u[1]), abs(u[2])));
    const Value largest = unreduce(reduce(OpKind::ReduceMax, size, {0}), size.shape(), {0});
    const Value tiny = select(equal(largest, 0), 1, largest) * epsilon_of(size.dtype());
    const Value moved = convert(select(less(real(u[0]), 0), -tiny, tiny), b.dtype());
    u[0] = select(less(abs(u[0]), tiny), moved, u[0]);
  }
  const Value none = zeros_like(first[2]);
  TG_ASSIGN_OR_RETURN(const Values x, scan({none, none}, u, n, /*reverse=*/true, substitute));
  const Value is_singular = reduce(OpKind::ReduceMax, equal(u[0], 0), {0});
  return select(for_each_matrix(is_singular, b.shape()), std::numeric_limits<double>::quiet_NaN(),
                transpose(x[2], inverse_permutation(with_first(axis, b.rank()))));
}

}  // namespace tangram::ir
