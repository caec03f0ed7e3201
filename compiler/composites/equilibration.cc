#include "compiler/composites/equilibration.h"

#include <cmath>
#include <limits>

#include "compiler/ir/control.h"
#include "compiler/ir/scaling.h"

namespace tangram::ir {
namespace {

using enum OpKind;

constexpr double kOfZero = -100'000;

bool is_single(DType dtype) { return real_of(dtype) == DType::f32; }
DType bits_of(DType dtype) { return is_single(dtype) ? DType::i32 : DType::i64; }
int fraction_bits(DType dtype) { return is_single(dtype) ? 23 : 52; }

// Within so many binary orders of 1, a matrix needs no scaling.
int near_orders(DType dtype) { return largest_exponent(dtype) / 4; }

// Exponents for the rows and the columns of square matrices, after which the largest term of the
// determinant is near 1, so that no element that underflows matters. This is Sinkhorn's iteration
// towards equal sums, on roots of the elements, whose degree falls to let it cross the whole range.
absl::StatusOr<Values> with_equal_sums(Value orders) {
  constexpr int64_t kSweeps = 256;
  const Shape shape = orders.shape();
  const int64_t down = orders.rank() - 2;
  const Value is_zero = equal(orders, kOfZero);
  const auto sweep = [&](const Values& own) {
    const auto soft_maximum = [&](Value taken, int64_t axis) {
      const Value rest = select(is_zero, 100 * kOfZero, convert(orders, DType::f64) - taken);
      const Value most = reduce(ReduceMax, rest, {axis});
      const Value below = rest - unreduce(most, shape, {axis});
      const Value total = sum(exp(below / broadcast_in_dim(own[2], shape, {})), {axis});
      return select(less(most, 10 * kOfZero), 0,
                    most + log(total) * broadcast_in_dim(own[2], most.shape(), {}));
    };
    const Value rows = soft_maximum(by_column(own[1], shape), down + 1);
    return Values{rows, soft_maximum(by_row(rows, shape), down), own[2] * 0.975};
  };
  const Value none = full({DType::f64, first_of(shape, down + 1)}, 0);
  TG_ASSIGN_OR_RETURN(const Values last,
                      scan({none, none, full({DType::f64, {}}, 512)}, {}, kSweeps,
                           /*reverse=*/false, sweep));
  return map(first_of(last, 2), [](Value x) { return convert(x, DType::i32); });
}

}  // namespace

int largest_exponent(DType dtype) { return is_single(dtype) ? 127 : 1023; }

Value binary_order(Value x, double of_zero) {
  x = stop_gradient(x);
  const DType dtype = x.dtype();
  const Value size = is_complex(dtype) ? maximum(abs(real(x)), abs(imag(x))) : abs(x);
  const Value field = convert(bitcast(size, bits_of(dtype)) >> fraction_bits(dtype), DType::i32);
  return select(equal(size, 0), of_zero, field - largest_exponent(dtype));
}

Value with_exponent_added(Value x, Value exponent) {
  const DType dtype = x.dtype();
  if (is_complex(dtype)) {
    const Value real_part = with_exponent_added(real(x), exponent);
    return complex(real_part, with_exponent_added(imag(x), exponent));
  }
  // Three normal factors span the whole range.
  const int most = largest_exponent(dtype) - 1;
  for (int factor = 0; factor < 3; ++factor) {
    const Value part = minimum(maximum(exponent, -most), most);
    const Value field = convert(part + largest_exponent(dtype), bits_of(dtype));
    x = x * bitcast(field << fraction_bits(dtype), dtype);
    exponent = exponent - part;
  }
  return x;
}

Value row_scales(Value a) {
  const int64_t down = a.rank() - 2;
  const int most = largest_exponent(a.dtype());
  const Value sizes = largest_part(a);
  const Value scales = unit_scale(reduce(ReduceMax, sizes, {down + 1}));
  const double far = std::ldexp(1, near_orders(a.dtype()));
  const Value is_far = reduce(ReduceMax, greater(scales, far) | less(scales, 1 / far), {down});
  const Value smallest =
      reduce(ReduceMin, select(greater(sizes, 0), sizes, std::numeric_limits<double>::infinity()),
             {down + 1});
  const Value least_kept = reduce(ReduceMin, select(less(scales, 1), smallest * scales, 1), {down});
  const Value is_applied = is_far & logical_not(less(least_kept, std::ldexp(1, 1 - most)));
  return select(for_each_matrix(is_applied, scales.shape()), scales, 1);
}

Equilibration::Equilibration(Value a) {
  const Shape shape = a.shape();
  const int64_t down = a.rank() - 2;
  const int64_t along = a.rank() - 1;
  const Value orders = binary_order(a, kOfZero);
  const auto largest = [](Value all, int64_t axis) {
    const Value order = reduce(ReduceMax, all, {axis});
    return select(less(order, kOfZero / 2), 0, order);
  };
  rows_ = largest(orders, along);
  columns_ = largest(orders - by_row(rows_, shape), down);

  const auto is_far = [&](Value own) {
    return reduce(ReduceMax, greater(abs(own), near_orders(a.dtype())), {down});
  };
  is_applied_ = is_far(rows_) | is_far(columns_);
  const Value is_uneven =
      reduce(ReduceMax,
             greater(orders, kOfZero) & less(orders - exponents(shape), -near_orders(a.dtype())),
             {down, along});
  const auto mended = [&](int64_t any_needs) -> absl::StatusOr<Values> {
    if (!any_needs) return Values{rows_, columns_};
    TG_ASSIGN_OR_RETURN(const Values even, with_equal_sums(orders));
    const Value is_taken = for_each_matrix(is_uneven, rows_.shape());
    return Values{select(is_taken, even[0], rows_), select(is_taken, even[1], columns_)};
  };
  const Values both = switch_on(any_of(is_applied_ & is_uneven), 2, mended).value();
  rows_ = both[0];
  columns_ = both[1];
  for (Value* own : {&rows_, &columns_})
    *own = select(for_each_matrix(is_applied_, own->shape()), *own, 0);
}

Value Equilibration::total() const {
  const Ints last = {rows_.rank() - 1};
  return sum(rows_, last) + sum(columns_, last);
}

Value Equilibration::exponents(const Shape& shape) const {
  return by_row(rows_, shape) + by_column(columns_, shape);
}

}  // namespace tangram::ir
