#include "compiler/composites/bits.h"

#include "compiler/support/status.h"

namespace tangram::ir {
namespace {

Value shift_right_as(DType dtype, Value x, Value amount) {
  if (!is_integer(x.dtype()) || amount.dtype() != x.dtype()) return x >> amount;  // Refused.
  const Value bits = convert(x, dtype);
  return convert(bits >> convert(amount, dtype), x.dtype());
}

}  // namespace

absl::StatusOr<Value> reinterpret(Value x, DType dtype) {
  const DType from = x.dtype();
  if (from == dtype) return x;
  if (is_complex(from) || is_complex(dtype) || from == DType::boolean || dtype == DType::boolean) {
    return error("cannot read {} as {}: both have to be real numbers", name_of(from),
                 name_of(dtype));
  }
  if (size_of(from) == size_of(dtype)) return bitcast(x, dtype);

  const Value bits = bitcast(x, unsigned_of(size_of(from)));
  const DType to = unsigned_of(size_of(dtype));
  const auto offsets_in = [](Value parts, DType part) {
    return iota(parts.type(), parts.rank() - 1) * (8.0 * size_of(part));
  };
  if (size_of(dtype) < size_of(from)) {
    const Shape shape = concat(x.shape(), Shape{size_of(from) / size_of(dtype)});
    const Value parts = unreduce(bits, shape, {x.rank()});
    return bitcast(convert(parts >> offsets_in(parts, dtype), to), dtype);
  }
  const int64_t count = size_of(dtype) / size_of(from);
  if (x.rank() == 0 || x.shape().back() != count) {
    return error("needs a last axis of {} to read {} as {}", count, x.type(), name_of(dtype));
  }
  const Value parts = convert(bits, to);
  return bitcast(sum(parts << offsets_in(parts, from), {x.rank() - 1}), dtype);
}

Value shift_right_logical(Value x, Value amount) {
  return shift_right_as(unsigned_of(size_of(x.dtype())), x, amount);
}

Value shift_right_arithmetic(Value x, Value amount) {
  return shift_right_as(signed_of(size_of(x.dtype())), x, amount);
}

Value high_product(Value a, Value b) {
  const DType dtype = a.dtype();
  if (size_of(dtype) < 8) {
    const DType wide = is_unsigned(dtype) ? DType::u64 : DType::i64;
    const Value first = convert(a, wide);
    return convert(first * convert(b, wide) >> static_cast<double>(8 * size_of(dtype)), dtype);
  }
  constexpr double kLow = 0xFFFFFFFF;
  const Value x = convert(a, DType::u64);
  const Value y = convert(b, DType::u64);
  const Value lowest = (x & kLow) * (y & kLow);
  const Value first = (x >> 32) * (y & kLow) + (lowest >> 32);
  const Value second = (x & kLow) * (y >> 32) + (first & kLow);
  const Value high = convert((x >> 32) * (y >> 32) + (first >> 32) + (second >> 32), dtype);
  if (is_unsigned(dtype)) return high;
  return high - select(less(a, 0), b, 0) - select(less(b, 0), a, 0);
}

Value sign_bit(Value x) { return less(bitcast(x, signed_of(size_of(x.dtype()))), 0); }

Value copysign(Value magnitude, Value sign) {
  const Value size = abs(magnitude);
  const Value is_negative = sign_bit(sign);
  return select(is_negative, -size, size);
}

}  // namespace tangram::ir
