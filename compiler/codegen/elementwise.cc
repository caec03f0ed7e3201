#include "compiler/codegen/elementwise.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/codegen/transcendental.h"

namespace tangram::codegen {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The processor traps on x / 0 and on the lowest number / -1.
Reg divide_integers(Reg a, Reg b) {
  const Reg quotient = a / select((b == 0) | (b == -1), 1, b);
  return select(b == 0, -1, select(b == -1, -a, quotient));
}

Reg power_of_integers(Reg base, Reg exponent) {
  const int64_t lanes = std::max(base.lanes(), exponent.lanes());
  const Regs start = {integer(1, base.dtype(), lanes), splat(base, lanes), splat(exponent, lanes)};
  const Regs end = for_loop(
      integer(0), integer(8 * size_of(base.dtype())), 1, start, [](Reg, const Regs& state) {
        const Reg power = state[0];
        const Reg square = state[1];
        const Reg bits = state[2];
        return Regs{select((bits & 1) == 0, power, power * square), square * square, bits >> 1};
      });
  return select((exponent < 0) & (base != 1) & (base != -1), 0, end[0]);
}

Reg convert(Reg x, DType dtype) {
  if (dtype == DType::boolean) return x != 0;
  if (!is_float(x.dtype()) || is_float(dtype)) return cast(x, dtype);
  const double limit = std::ldexp(1.0, static_cast<int>(8 * size_of(dtype) - 1));
  const Reg in_range = cast(select(abs(x) < limit, x, number_like(x, 0)), dtype);
  return select(x >= limit, kInfinity, select(x <= -limit, -kInfinity, in_range));
}

}  // namespace

Reg emit_elementwise(ir::OpKind op, DType dtype, const Regs& operands) {
  using enum ir::OpKind;
  const Reg a = operands.front();
  const Reg b = operands.back();
  if (ir::info(op).form == ir::Form::Compare) return binary(op, a, b);
  switch (op) {
    case Add:
    case Sub:
    case Mul:
    case Max:
    case Min:
    case And:
    case Or:
    case Xor: return binary(op, a, b);
    case Div: return is_float(dtype) ? a / b : divide_integers(a, b);
    case Pow: return is_float(dtype) ? pow(a, b) : power_of_integers(a, b);
    case Neg: return -a;
    case Not: return ~a;
    case Abs: return abs(a);
    case Sign: return select(a > 0, 1, select(a < 0, -1, a));
    case Exp: return exp(a);
    case Expm1: return expm1(a);
    case Log: return log(a);
    case Log1p: return log1p(a);
    case Sin: return sin(a);
    case Cos: return cos(a);
    case Tanh: return tanh(a);
    case Logistic: return logistic(a);
    case Erf: return erf(a);
    case Sqrt: return sqrt(a);
    case Rsqrt: return 1 / sqrt(a);
    case IsFinite: return abs(a) < kInfinity;
    case Convert: return convert(a, dtype);
    case Select: return select(a, operands[1], b);
    default: return {};
  }
}

}  // namespace tangram::codegen
