#include "compiler/ir/equilibration.h"

namespace tangram::ir {
namespace {

using enum OpKind;

bool is_single(DType dtype) { return real_of(dtype) == DType::f32; }
DType bits_of(DType dtype) { return is_single(dtype) ? DType::i32 : DType::i64; }
int fraction_bits(DType dtype) { return is_single(dtype) ? 23 : 52; }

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

Equilibration::Equilibration(Value a, Of which) {
  constexpr double kOfZero = -100'000;
  const Shape shape = a.shape();
  const int64_t down = a.rank() - 2;
  const int64_t along = a.rank() - 1;
  const int most = largest_exponent(a.dtype());
  const Value orders = binary_order(a, kOfZero);
  const auto largest = [](Value all, int64_t axis) {
    const Value order = reduce(ReduceMax, all, {axis});
    return select(less(order, kOfZero / 2), 0, order);
  };
  rows_ = largest(orders, along);
  columns_ = which == Of::kRows ? zeros_like(largest(orders, down))
                                : largest(orders - by_row(rows_, shape), down);

  const auto is_far = [&](Value own) {
    return reduce(ReduceMax, greater(abs(own), most >> 2), {down});
  };
  const Value taken = exponents(shape);
  const Value is_lost =
      greater(orders, kOfZero) & greater(taken, 0) & less(orders - taken, 1 - most);
  is_applied_ =
      (is_far(rows_) | is_far(columns_)) & logical_not(reduce(ReduceMax, is_lost, {down, along}));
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
