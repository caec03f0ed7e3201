// expm, by scaling and squaring, each matrix as often as its own norm needs.
//
// A power is kept as x + diag(ones), where an element of the diagonal has its 1 apart until it has
// decayed. So a slow rate is not lost beside that 1, nor is what remains of a fast one.

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "compiler/composites/equilibration.h"
#include "compiler/composites/matrix_functions.h"
#include "compiler/ir/control.h"

namespace tangram::ir {
namespace {

using enum OpKind;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// How often each matrix has to be halved for a 1-norm of at most `norm`. It may be NaN or infinite.
Value halvings_for(Value a, double norm) {
  const Value own = reduce(ReduceMax, sum(abs(stop_gradient(a)), {a.rank() - 2}), {a.rank() - 2});
  return apply(Ceil, {log(maximum(own, norm)) / std::numbers::ln2 - std::log2(norm)});
}

Value count_of(Value halvings) {
  return convert(select(is_finite(halvings), halvings, 0), DType::i32);
}

Value halved(Value a, Value halvings) {
  return times_each(with_exponent_added(a, for_each_matrix(-count_of(halvings), a.shape())),
                    select(is_finite(halvings), 1, full_like(halvings, kNaN)));
}

Value all_ones_apart(Value x) { return full(diagonal_of(x).type().with(DType::boolean), 1); }

Value plus_ones(Value x, Value ones) {
  return x + convert(where_row(Eq, x.shape()) & by_row(ones, x.shape()), x.dtype());
}

// x and `ones`, after the decayed elements have taken their 1 back, which rounds nothing.
struct Power {
  Power(Value given, Value given_ones) {
    const Value has_decayed = given_ones & less(abs(diagonal_of(given) + 1), 0.5);
    x = plus_ones(given, has_decayed);
    ones = given_ones & logical_not(has_decayed);
  }

  // diag(ones)·y + y·diag(ones)
  Value with_ones(Value y) const {
    const Value weights = convert(ones, y.dtype());
    return (by_row(weights, y.shape()) + by_column(weights, y.shape())) * y;
  }
  Value squared() const { return with_ones(x) + matmul(x, x); }

  Value x;
  Value ones;
};

// A state ends with the number of squarings that are due for each matrix. This runs up to `most`.
absl::StatusOr<Values> repeat_while_due(const Values& state, int64_t most, Body step) {
  return scan(state, {}, most, /*reverse=*/false, [&](const Values& own) {
    return switch_on(any_of(greater(own.back(), 0)), 2,
                     [&](int64_t any_is) { return any_is ? step(own) : own; });
  });
}

// `square` takes and gives the rest of the state. Matrices that are done give it zeros.
absl::StatusOr<Values> squarings(const Values& state, int64_t most,
                                 absl::FunctionRef<Values(const Values&)> square) {
  return repeat_while_due(state, most, [&](const Values& own) {
    const auto if_due = [&](Value due, Value done) {
      return select(for_each_matrix(greater(own.back(), 0), due.shape()), due, done);
    };
    Values next = square(map(own, [&](Value x) { return if_due(x, zeros_like(x)); }));
    for (size_t i = 0; i < next.size(); ++i) next[i] = if_due(next[i], own[i]);
    return concat(next, Values{own.back() - 1});
  });
}

// ---- In the matrix's own precision

constexpr double kTaylorNorm = 1.5;

// exp(a) − I, to rounding for a norm of up to kTaylorNorm. A Padé approximant's solve would mix the
// errors of large elements into small ones.
Value taylor_series(Value a) {
  const int degree = real_of(a.dtype()) == DType::f32 ? 12 : 20;
  const Value a2 = matmul(a, a);
  const Values powers = {a, a2, matmul(a2, a), matmul(a2, a2)};
  Value total;
  for (int k = degree; k > 0; --k) {
    if (total && k % 4 == 0) total = matmul(powers[3], total);
    const Value term = powers[(k - 1) % 4] * (1 / std::tgamma(k + 1));
    total = total ? total + term : term;
  }
  return total;
}

// Each squaring may double the error.
int64_t most_plain_squarings(DType dtype) { return real_of(dtype) == DType::f32 ? 9 : 16; }

absl::StatusOr<Values> plain_exponential(Value a, Value halvings) {
  const Value x = taylor_series(halved(a, halvings));
  TG_ASSIGN_OR_RETURN(const Values last,
                      squarings({x, all_ones_apart(x), count_of(halvings)},
                                most_plain_squarings(a.dtype()), [](const Values& own) {
                                  const Power power(own[0], own[1]);
                                  return Values{power.squared(), power.ones};
                                }));
  return Values{plus_ones(last[0], last[1])};
}

// ---- In pairs of doubles, with about 75 bits, for a stiff matrix

struct Pair {
  Value high;
  Value low;
};

// Knuth's, which is exact.
Pair two_sum(Value a, Value b) {
  const Value high = a + b;
  const Value from_b = high - a;
  return {high, (a - (high - from_b)) + (b - from_b)};
}

// x, rounded to so few bits beside the largest along `axis` that a product of two such is exact.
Value leading_bits(Value x, int64_t axis) {
  const auto terms = static_cast<uint64_t>(2 * rows_of(x).bound().value_or(1 << 14));
  const int bits = (51 - std::bit_width(terms - 1)) / 2;
  const Value largest = unreduce(reduce(ReduceMax, abs(x), {axis}), x.shape(), {axis});
  const Value size = largest * std::ldexp(1, 53 - bits);
  const Value shift = is_complex(x.dtype()) ? complex(size, size) : size;
  return (x + shift) - shift;
}

// The first axis holds each matrix twice, and the second copy rounds differently. This is 1 there.
Value is_second(const Type& type) { return convert(iota(type.with(DType::i32), 0), type.dtype); }

Value rounded_differently(Value x) {
  const Type type = x.type().with(DType::f64);
  const Value irregular = sin(1 + 2.4 * iota(type, x.rank() - 2) + 0.9 * iota(type, x.rank() - 1));
  return x * convert(1 + is_second(type) * irregular * (4 * epsilon_of(DType::f64)), x.dtype());
}

Value copies_differ(Value power) {
  constexpr double kTolerance = 0x1p-20;
  constexpr double kNearUnderflow = 1e-290;
  return greater(largest_size(power - reverse(power, {0})),
                 largest_size(power) * kTolerance + kNearUnderflow);
}

// Of x, the ones, the low part of x, and whether the two copies have parted.
Values squared_in_pairs(const Values& own) {
  const Power power(own[0], own[1]);
  const Value high = stop_gradient(power.x);
  const Value low = own[2];
  const Value left = leading_bits(high, high.rank() - 1);
  const Value right = leading_bits(high, high.rank() - 2);
  const Pair main = two_sum(power.with_ones(high), matmul(left, right));
  const Value rest = matmul(left, (high - right) + low) + matmul((high - left) + low, high);
  const Pair next = two_sum(main.high, main.low + power.with_ones(low) + rounded_differently(rest));
  return {with_tangent(next.high, power.squared()), power.ones, next.low,
          own[3] | copies_differ(plus_ones(next.high, power.ones))};
}

// The exponents dᵢ − dⱼ of a diagonal similarity that evens out the rows and the columns.
absl::StatusOr<Value> balancing_of(Value a) {
  constexpr int64_t kSweeps = 32;
  const Value orders = binary_order(a, -100'000);
  const auto differences = [&](Value d) { return by_row(d, a.shape()) - by_column(d, a.shape()); };
  const auto sweep = [&](const Values& own) {
    const auto largest = [&](int64_t axis) {
      return maximum(reduce(ReduceMax, orders - differences(own[0]), {axis}), 0);
    };
    const Value of_rows = largest(a.rank() - 1);
    return Values{own[0] + (of_rows - largest(a.rank() - 2)) / 4};
  };
  TG_ASSIGN_OR_RETURN(const Values d, scan({zeros_like(diagonal_of(orders))}, {}, kSweeps,
                                           /*reverse=*/false, sweep));
  return differences(d[0]);
}

// NaN where even this precision leaves too few digits.
absl::StatusOr<Values> stiff_exponential(Value given) {
  // The squarings reach the largest double. A derivative keeps the powers of one round at a time.
  constexpr int64_t kRounds = 34;
  constexpr int64_t kSquaringsInRound = 32;
  // Here three terms of the series suffice, and the rounding of the last two is small enough.
  constexpr double kNorm = 0x1p-24;
  TG_ASSIGN_OR_RETURN(const Value balancing, balancing_of(given));
  const Value balanced = with_exponent_added(convert(given, widest_of(given.dtype())), -balancing);
  const Value a = unreduce(balanced, concat(Shape{2}, given.shape()), {0});
  const Value halvings = halvings_for(a, kNorm);
  const Value underflow = is_second(a.type()) * std::numeric_limits<double>::denorm_min();
  const Value small = halved(a, halvings) + select(equal(a, 0), 0, underflow);
  const Value square = matmul(small, small);
  const Value rest = square * 0.5 + matmul(square, small) / 6;
  const Pair x = two_sum(stop_gradient(small), rounded_differently(stop_gradient(rest)));

  const Values first = {with_tangent(x.high, small + rest), all_ones_apart(a), x.low,
                        full(halvings.type().with(DType::boolean), 0), count_of(halvings)};
  TG_ASSIGN_OR_RETURN(const Values last, repeat_while_due(first, kRounds, [&](const Values& own) {
                        return checkpoint(/*recomputes=*/false, [&] {
                          return squarings(own, kSquaringsInRound, squared_in_pairs);
                        });
                      }));
  const Value both =
      times_each(plus_ones(last[0], last[1]), select(last[3], kNaN, full_like(halvings, 1)));
  const Value power = sum(slice_axis(both, 0, 0, 1), {0});
  return Values{convert(with_exponent_added(power, balancing), given.dtype())};
}

}  // namespace

absl::StatusOr<Value> matrix_exponential(Value a) {
  const Value halvings = halvings_for(a, kTaylorNorm);
  const Value is_stiff = greater(halvings, static_cast<double>(most_plain_squarings(a.dtype())));
  TG_ASSIGN_OR_RETURN(const Values power, switch_on(any_of(is_stiff), 2, [&](int64_t any_is) {
                        // As a checkpoint, it leaves the other branch no residuals to fill.
                        return any_is ? checkpoint(/*recomputes=*/false,
                                                   [&] { return stiff_exponential(a); })
                                      : plain_exponential(a, halvings);
                      }));
  return power[0];
}

}  // namespace tangram::ir
