// pinv and lstsq. Nothing here is square in a matrix's longer side.

#include "compiler/composites/matrix_functions.h"
#include "compiler/ir/control.h"

namespace tangram::ir {
namespace {

using enum OpKind;

// A singular value decomposition, without a derivative, and which of its values count as zero.
struct Truncated {
  Value u;
  Value s;
  Value v;
  Value is_cut;
  // Only for a cutoff that the user gave: which values it drops that are more than rounding.
  Value is_dropped;

  Truncated of_adjoint() const { return {v, s, u, is_cut, is_dropped}; }
  Value kept(Value vectors) const { return scaled_columns(vectors, logical_not(is_cut)); }
  // For each matrix. It is never zero.
  Value largest() const {
    const Value most = reduce(ReduceMax, s, {s.rank() - 1});
    return select(greater(most, 0), most, 1);
  }
  // Whether the kept vectors span a space of `size`.
  Value spans(const Extent& size) const {
    const Value rank = sum(convert(logical_not(is_cut), DType::i64), {s.rank() - 1});
    return equal(rank, broadcast_in_dim(extent_value(size, DType::i64), rank.shape(), {}));
  }
  // S⁺·b
  Value divided(Value b) const {
    return select(by_row(is_cut, b.shape()), 0, b / by_row(convert(s, b.dtype()), b.shape()));
  }
};

// In single precision, the rounding of a long side's sums would hide directions that the data has.
DType working_type(Value a) {
  constexpr int64_t kLong = 9;
  const auto is_long = [](const Extent& own, const Extent& other) {
    const int64_t size = own.bound().value_or(kMaxElements);
    return size >= kLong && (!other.is_static() || size >= 2 * other.size());
  };
  const bool is_lopsided = is_long(rows_of(a), columns_of(a)) || is_long(columns_of(a), rows_of(a));
  return is_lopsided ? widest_of(a.dtype()) : a.dtype();
}

// `given` is the type that `a` had, and so its rounding.
Truncated truncated(Value a, DType given, std::optional<double> cutoff) {
  const Values svd = factorize(kSvd, stop_gradient(a));
  const Value s = svd[1];
  const Value longer =
      maximum(extent_value(rows_of(a), s.dtype()), extent_value(columns_of(a), s.dtype()));
  const double epsilon = epsilon_of(given);
  const Value noise = maximum(rounding_error(longer), 8 * epsilon);
  const Value largest = unreduce(reduce(ReduceMax, s, {s.rank() - 1}), s.shape(), {s.rank() - 1});
  const auto is_within = [&](Value ratio) {
    return apply(Le, {s, broadcast_in_dim(ratio, s.shape(), {}) * largest});
  };
  const Value is_cut =
      is_within(cutoff ? full_like(noise, *cutoff) : minimum(noise, longer * epsilon));
  return {svd[0], s, adjoint(svd[2]), is_cut,
          cutoff ? is_cut & logical_not(is_within(noise)) : Value()};
}

// Golub and Pereyra's derivative of p = a⁺, for a rank that does not change. The projections a·p
// and p·a take their values from the singular vectors, which give them far more accurately.
Value change_at_constant_rank(Value a, const Truncated& svd, Value p, Value da) {
  const Value u = svd.kept(svd.u);
  const Value v = svd.kept(svd.v);
  const Value largest = svd.largest();
  // A constant matrix with these values along the kept vectors, and `elsewhere` along the others.
  const auto stretch = [&](Value values, Value elsewhere) {
    const Value excess = select(svd.is_cut, 0, values - for_each_matrix(elsewhere, values.shape()));
    const Value along = matmul(scaled_columns(v, excess), adjoint(v));
    return along + times_each(identity(along.type()), elsewhere);
  };
  // a·p, as a product of two partial isometries.
  const Value isometry = matmul(u, adjoint(v));
  const Value first = with_tangent(isometry, matmul(a, stretch(1 / svd.s, 1 / largest)));
  const Value second = with_tangent(adjoint(isometry), matmul(stretch(svd.s, largest), p));
  const Value onto_rows = with_tangent(matmul(v, adjoint(v)), matmul(p, a));
  // Exactly zero where a projection keeps the whole space, since its rounding would be magnified.
  const auto unless_spanned = [&](const Extent& size, Value rest) {
    return select(for_each_matrix(svd.spans(size), rest.shape()), 0, rest);
  };

  const Value gram = matmul(times_each(p, largest), adjoint(p));
  const Value pulled = matmul(gram, times_each(adjoint(da), 1 / largest));
  const Value off_range =
      unless_spanned(rows_of(a), pulled - matmul(matmul(pulled, first), second));
  const Value off_rows = unless_spanned(columns_of(a), identity(onto_rows.type()) - onto_rows);
  const Value inner = matmul(p, da);
  return off_range + matmul(matmul(off_rows, adjoint(inner)) - inner, p);
}

// What a cutoff adds to that, since the values that it drops are not zero, or do not stay so.
Value change_by_cutoff(Value a, const Truncated& svd, Value p, Value da) {
  const Ints last = {svd.s.rank() - 1};
  const Value inner = matmul(adjoint(svd.u), matmul(da, svd.v));
  const Shape square = inner.shape();
  const Value is_pair = by_row(svd.is_dropped, square) & by_column(logical_not(svd.is_cut), square);
  const Value is_coupled = is_pair | transposed(is_pair);
  const Value large = maximum(by_row(svd.s, square), by_column(svd.s, square));
  const Value small = minimum(by_row(svd.s, square), by_column(svd.s, square));
  const auto weighted = [&](Value part, Value gap) {
    return part * convert(select(is_coupled, small / large / large, 0), a.dtype()) /
           convert(select(is_coupled, gap, 1), a.dtype());
  };
  const Value even = hermitian_part(inner);
  const Value turn = weighted(even, large - small) - weighted(inner - even, large + small);
  const Value exact = matmul(svd.v, adjoint(matmul(svd.u, turn)));

  // The same, to first order in the dropped part, gives the next derivative where that part is
  // zero.
  const Value is_deficient = reduce(ReduceMax, svd.is_cut, last);
  const Value inverse_size = 1 / svd.largest();
  const Value unit =
      select(for_each_matrix(is_deficient, p.shape()), times_each(p, svd.largest()), 0);
  const Value cube = matmul(matmul(unit, adjoint(unit)), p);
  const Value dropped =
      with_tangent(zeros_like(a), times_each(a - matmul(a, matmul(p, a)), inverse_size));
  const Value step = times_each(da, inverse_size);
  const Value to_first_order =
      matmul(matmul(adjoint(dropped), step), cube) + matmul(matmul(cube, step), adjoint(dropped));
  const Value orders =
      select(reduce(ReduceMax, svd.is_dropped, last), 1, 2 * convert(is_deficient, DType::i32));
  return exact + to_first_order + transposed(zero_until_order(a, orders) * da);
}

absl::StatusOr<Value> inverse_of_tall(Value a, const Truncated& svd) {
  const auto value = [&](const Values&) { return matmul(svd.v, svd.divided(adjoint(svd.u))); };
  return with_derivative({a}, value, [&](const Values& own) -> absl::StatusOr<Values> {
    const Value change = change_at_constant_rank(own[0], svd, own[1], own[2]);
    if (!svd.is_dropped) return Values{change};
    return switch_on(any_of(svd.is_cut), 2, [&](int64_t any_is) {
      return Values{any_is ? change + change_by_cutoff(own[0], svd, own[1], own[2]) : change};
    });
  });
}

// Either form is right for any matrix. The choice only saves memory.
absl::StatusOr<Value> inverse_of(Value a, const Truncated& svd) {
  if (rows_of(a).bound().value_or(kMaxElements) >= columns_of(a).bound().value_or(kMaxElements))
    return inverse_of_tall(a, svd);
  TG_ASSIGN_OR_RETURN(const Value flipped, inverse_of_tall(adjoint(a), svd.of_adjoint()));
  return adjoint(flipped);
}

}  // namespace

absl::StatusOr<Value> pseudo_inverse(Value a, std::optional<double> cutoff) {
  const Value wide = convert(a, working_type(a));
  TG_ASSIGN_OR_RETURN(const Value p, inverse_of(wide, truncated(wide, a.dtype(), cutoff)));
  return convert(p, a.dtype());
}

// One factor after another: the rounding of their product would leave a residual.
absl::StatusOr<Value> least_squares(Value a, Value b, std::optional<double> cutoff) {
  const Value wide = convert(a, working_type(a));
  b = convert(b, wide.dtype());
  const Truncated svd = truncated(wide, a.dtype(), cutoff);
  TG_ASSIGN_OR_RETURN(const Value p, inverse_of(wide, svd));
  const Value x = matmul(svd.v, svd.divided(matmul(adjoint(svd.u), b)));
  return convert(with_tangent(x, matmul(p, b)), a.dtype());
}

}  // namespace tangram::ir
