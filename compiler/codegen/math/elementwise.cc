#include "compiler/codegen/math/elementwise.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/codegen/math/special.h"
#include "compiler/codegen/math/transcendental.h"
#include "runtime/float_format.h"

namespace tangram::codegen {
namespace {

using enum ir::OpKind;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// ---- Conversions

// Towards zero, with the last bit set if that lost anything, so that rounding again is right.
Reg round_to_odd_f32(Reg x) {
  const Reg nearest = cast(x, DType::f32);
  const Reg back = cast(nearest, DType::f64);
  const Reg bits = bitcast(nearest);
  return bitcast(select(back == x, bits, select(abs(back) > abs(x), bits - 1, bits) | 1));
}

// A bf16 is the upper half of an f32.
Reg round_to_bf16(Reg x) {
  const Reg bits = bitcast(x);
  const Reg rounded = bits + 0x7FFF + ((bits >> 16) & 1);
  return cast(select(abs(x) <= kInfinity, rounded, bits | 0x400000) >> 16, DType::i16);
}

Reg saturate(Reg x, DType dtype) {
  const Array lowest = Array::scalar(dtype, -kInfinity);
  const double limit = std::ldexp(1.0, static_cast<int>(8 * size_of(dtype)) - !is_unsigned(dtype));
  const Reg in_range =
      cast(select((x > lowest.real(0)) & (x < limit), x, number_like(x, 0)), dtype);
  const Reg raised = select(x <= lowest.real(0), constant(lowest), in_range);
  return select(x >= limit, constant(Array::scalar(dtype, kInfinity)), raised);
}

// Before AVX-512, vectors convert only to i32. Most floats that become integers are indices.
Reg to_integer(Reg x, DType dtype) {
  if (x.lanes() == 1 || (dtype != DType::i64 && dtype != DType::i32)) return saturate(x, dtype);
  return if_else(
      seldom_any(~(abs(x) < 0x1p31)), [&] { return saturate(x, dtype); },
      cast(cast(x, DType::i32), dtype));
}

Reg convert(Reg x, DType from, DType to) {
  if (from == DType::f16) return convert(extend_f16(x), DType::f32, to);
  if (from == DType::bf16) return convert(bitcast(cast(x, DType::i32) << 16), DType::f32, to);
  if (is_half(to)) {
    const bool fits_f32 = from == DType::f32 || size_of(from) < 4;
    x = fits_f32 ? convert(x, from, DType::f32) : round_to_odd_f32(convert(x, from, DType::f64));
    return to == DType::f16 ? round_to_f16(x) : round_to_bf16(x);
  }
  if (to == DType::boolean) return x != 0;
  return is_float(from) && is_integer(to) ? to_integer(x, to) : cast(x, to, is_unsigned(from));
}

// ---- Integers

// The processor traps on x / 0 and on the lowest number / -1.
Reg divide(ir::OpKind kind, Reg a, Reg b, bool has_sign) {
  const Reg by_zero = kind == Div ? integer_like(a, -1) : a;
  if (!has_sign) return select(b == 0, by_zero, unsigned_binary(kind, a, select(b == 0, 1, b)));
  const Reg usual = binary(kind, a, select((b == 0) | (b == -1), 1, b));
  return select(b == 0, by_zero, kind == Div ? select(b == -1, -a, usual) : usual);
}

Reg power(Reg base, Reg exponent, bool has_sign) {
  const int64_t lanes = std::max(base.lanes(), exponent.lanes());
  const Regs start = {integer(1, base.dtype(), lanes), splat(base, lanes), splat(exponent, lanes)};
  const Regs end = for_loop(
      integer(0), integer(8 * size_of(base.dtype())), 1, start, [](Reg, const Regs& state) {
        const Reg power = state[0];
        const Reg square = state[1];
        const Reg bits = state[2];
        return Regs{select((bits & 1) == 0, power, power * square), square * square, bits >> 1};
      });
  return has_sign ? select((exponent < 0) & (base != 1) & (base != -1), 0, end[0]) : end[0];
}

// The processor takes the amount modulo the width.
Reg shift(ir::OpKind kind, Reg a, Reg amount, bool has_sign) {
  const Reg most = integer_like(amount, 8 * size_of(a.dtype()) - 1);
  const Reg limited = unsigned_binary(Min, amount, most);
  if (kind == ShiftRight && has_sign) return binary(kind, a, limited);
  return select(amount != limited, 0, unsigned_binary(kind, a, limited));
}

Reg on_integers(ir::OpKind kind, Reg a, Reg b, bool has_sign) {
  switch (kind) {
    case Div:
    case Rem: return divide(kind, a, b, has_sign);
    case Pow: return power(a, b, has_sign);
    case ShiftLeft:
    case ShiftRight: return shift(kind, a, b, has_sign);
    case Neg: return -a;
    case Not: return ~a;
    case Abs: return has_sign ? abs(a) : a;
    case Sign: return has_sign ? min(max(a, -1), 1) : cast(a != 0, a.dtype());
    case Popcount: return popcount(a);
    case LeadingZeros: return leading_zeros(a);
    default: return has_sign ? binary(kind, a, b) : unsigned_binary(kind, a, b);
  }
}

// ---- Floats

// While the quotient has fewer digits than the type, it is off by at most one and the fused
// multiply-add is exact. The rest is left to the C library.
Reg remainder(Reg a, Reg b) {
  a = splat(a, b.lanes());
  const Reg x = abs(a);
  const Reg y = abs(b);
  const Reg quotient = trunc(x / y);
  const Reg rest = fma(-quotient, y, x);
  const Reg usual = copysign(select(rest < 0, rest + y, rest), a);
  const Reg is_easy =
      (quotient < std::ldexp(1.0, FloatFormat::of(a.dtype()).fraction_bits)) & (y < kInfinity);
  return if_else(seldom_any(~is_easy), [&] { return binary(Rem, a, b); }, usual);
}

Reg on_floats(const ElementOp& op, Reg a, Reg b) {
  if (ir::info(op.kind).form == ir::Form::Compare) return binary(op.kind, a, b);
  switch (op.kind) {
    case Add:
    case Sub:
    case Mul:
    case Div:
    case Max:
    case Min: return binary(op.kind, a, b);
    case Rem: return remainder(a, b);
    case Pow: return pow(a, b);
    case Hypot: return hypot(a, b);
    case Atan2: return atan2(a, b);
    case Neg: return -a;
    case Abs: return abs(a);
    case Sign: return select(a > 0, 1, select(a < 0, -1, a));
    case Floor: return floor(a);
    case Ceil: return -floor(-a);
    case Round: return round_to_even(a);
    case Exp: return exp(a);
    case Expm1: return expm1(a);
    case Log: return log(a);
    case Log1p: return log1p(a);
    case Sin: return sin(a);
    case Cos: return cos(a);
    case Tan: return tan(a);
    case Sinh: return sinh(a);
    case Cosh: return cosh(a);
    case Tanh: return tanh(a);
    case Asin: return asin(a);
    case Acos: return acos(a);
    case Atan: return atan2(a, number_like(a, 1));
    case Asinh: return asinh(a);
    case Acosh: return acosh(a);
    case Atanh: return atanh(a);
    case Erf: return erf(a);
    case Erfc: return erfc(a);
    case ErfInv: return erf_inv(a);
    case Lgamma: return lgamma(a);
    case Polygamma: return polygamma(op.attribute, a);
    case Sqrt: return sqrt(a);
    case Rsqrt: return 1 / sqrt(a);
    case Cbrt: return cbrt(a);
    case IsFinite: return abs(a) < kInfinity;
    default: return {};
  }
}

}  // namespace

// Such a select is one instruction, which gives its second operand for a NaN or a tie. The bits of
// both orders together have the right zero.
Reg least_of(Reg a, Reg b) {
  return bitcast(bitcast(select(a < b, a, b)) | bitcast(select(b < a, b, a)));
}

Reg greatest_of(Reg a, Reg b) {
  const Reg usual = bitcast(bitcast(select(a > b, a, b)) & bitcast(select(b > a, b, a)));
  return select((a != a) | (b != b), a + b, usual);
}

Reg emit_elementwise(const ElementOp& op, const Regs& operands) {
  const Reg a = operands.front();
  const Reg b = operands.back();
  if (op.kind == Select) return select(a, operands[1], b);
  if (op.kind == Convert) return convert(a, op.from, op.to);
  if (op.kind == Bitcast)
    return size_of(op.to) >= 4 && is_float(op.from) != is_float(op.to) ? bitcast(a) : a;
  if (is_float(op.from)) return on_floats(op, a, b);
  return on_integers(op.kind, a, b, is_integer(op.from) && !is_unsigned(op.from));
}

}  // namespace tangram::codegen
