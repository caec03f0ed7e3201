#include <cmath>
#include <string_view>

#include "compiler/composites/bits.h"
#include "frontends/cpp/ops/apply.h"
#include "runtime/float_format.h"

namespace tangram {
namespace {

using detail::apply;
using detail::Call;
using detail::with;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

Tensor elementwise(std::string_view name, ir::OpKind kind, const std::vector<Operand>& operands) {
  return Call(name, operands).elementwise(with(kind), [](const Values& values, ir::OpKind kind) {
    return ir::apply(kind, values);
  });
}

// A quotient of logarithms can miss a whole number, and floor(log10(1000)) has to be 3.
Value logarithm(Value x, Value base) {
  const DType dtype = x.dtype();
  x = convert(x, accumulator_of(dtype));
  base = convert(base, accumulator_of(dtype));
  const Value natural = log(x);
  const Value quotient = natural / log(base);
  if (!is_float(dtype)) return quotient;
  const Value whole = ir::apply(Round, {quotient});
  const Value is_whole =
      equal(pow(base, whole), x) & less(abs(quotient - whole), 1e-3) & not_equal(whole, 0);
  return convert(with_tangent(select(is_whole, whole, quotient), quotient), dtype);
}

}  // namespace

Tensor detail::elementwise(std::string_view op, const Operand& x) {
  return tangram::elementwise(op, ir::op_named(op), {x});
}

Tensor detail::elementwise(std::string_view op, const Operand& a, const Operand& b) {
  return tangram::elementwise(op, ir::op_named(op), {a, b});
}

#define TANGRAM_UNARY(function, kind) \
  Tensor function(const Operand& x) { return elementwise(#function, kind, {x}); }
#define TANGRAM_BINARY(function, kind)                  \
  Tensor function(const Operand& a, const Operand& b) { \
    return elementwise(#function, kind, {a, b});        \
  }
#define TANGRAM_COMPOSED(function, expression)                      \
  Tensor function(const Operand& x) {                               \
    return apply(#function, x, [](Value v) { return expression; }); \
  }

TANGRAM_BINARY(operator+, Add)
TANGRAM_BINARY(operator-, Sub)
TANGRAM_BINARY(operator*, Mul)
TANGRAM_BINARY(operator/, Div)
TANGRAM_BINARY(operator==, Eq)
TANGRAM_BINARY(operator!=, Ne)
TANGRAM_BINARY(operator<, Lt)
TANGRAM_BINARY(operator<=, Le)
TANGRAM_BINARY(operator>, Gt)
TANGRAM_BINARY(operator>=, Ge)
TANGRAM_BINARY(operator&, And)
TANGRAM_BINARY(operator|, Or)
TANGRAM_BINARY(operator^, Xor)
TANGRAM_BINARY(maximum, Max)
TANGRAM_BINARY(minimum, Min)
TANGRAM_UNARY(operator-, Neg)
TANGRAM_UNARY(operator~, Not)
TANGRAM_BINARY(operator%, Rem)
TANGRAM_BINARY(remainder, Rem)
TANGRAM_COMPOSED(abs, abs(v))
TANGRAM_COMPOSED(sign, sign(v))
TANGRAM_COMPOSED(square, (v * v))
TANGRAM_COMPOSED(is_finite, is_finite(v))
TANGRAM_COMPOSED(is_nan, is_nan(v))
TANGRAM_COMPOSED(log2, logarithm(v, full_like(v, 2)))
TANGRAM_COMPOSED(log10, logarithm(v, full_like(v, 10)))
TANGRAM_COMPOSED(digamma, polygamma(0, v))
TANGRAM_COMPOSED(real, real(v))
TANGRAM_COMPOSED(imag, imag(v))
TANGRAM_COMPOSED(conj, conj(v))
TANGRAM_COMPOSED(angle, ir::apply(Atan2, {imag(v), real(v)}))

Tensor next_after(const Operand& from, const Operand& to) {
  const Call call("next_after", {from, to});
  // The step is one of the result's type, in a direction that is found before `to` is rounded.
  return call.elementwise(with(call.dtype()), [](const Values& v, DType dtype) {
    if (v[0].dtype() == dtype) return ir::apply(NextAfter, v);
    const Value start = convert(v[0], dtype);
    const Value is_up = greater(v[1], convert(start, v[1].dtype()));
    const Value is_down = less(v[1], convert(start, v[1].dtype()));
    const Value end = select(is_up, HUGE_VAL, select(is_down, -HUGE_VAL, v[1]));
    return ir::apply(NextAfter, {start, convert(end, dtype)});
  });
}

Tensor mod(const Operand& a, const Operand& b) {
  return Call("mod", {a, b}).elementwise([](const Values& v) {
    const Value rest = ir::apply(Rem, v);
    const Value is_opposed = not_equal(less(rest, 0), less(v[1], 0)) & not_equal(rest, 0);
    return select(is_opposed, rest + v[1], rest);
  });
}

Tensor shift_right_logical(const Operand& x, const Operand& amount) {
  return Call("shift_right_logical", {x, amount}).elementwise([](const Values& v) {
    return shift_right_logical(v[0], v[1]);
  });
}

Tensor bitcast(const Operand& x, DType dtype) {
  return Call("bitcast", {x}).typed().one(with(dtype), [](const Values& v, DType dtype) {
    return reinterpret(v[0], dtype);
  });
}

Tensor log_base(const Operand& x, const Operand& base) {
  return Call("log_base", {x, base}).elementwise([](const Values& v) {
    return logarithm(v[0], v[1]);
  });
}

Tensor polygamma(int64_t order, const Operand& x) {
  return apply("polygamma", x, with(order),
               [](Value v, int64_t order) { return polygamma(order, v); });
}

Tensor clamp(const Operand& x, const Operand& low, const Operand& high) {
  return Call("clamp", {x, low, high}).elementwise([](const Values& v) {
    return minimum(maximum(v[0], v[1]), v[2]);
  });
}

Tensor reduce_precision(const Operand& x, int exponent_bits, int fraction_bits) {
  return apply("reduce_precision", x, with(exponent_bits, fraction_bits),
               [](Value v, int exponent_bits, int fraction_bits) {
                 return reduce_precision(v, exponent_bits, fraction_bits);
               });
}

Tensor complex(const Operand& real, const Operand& imag) {
  return Call("complex", {real, imag}).elementwise([](const Values& v) {
    const DType dtype = accumulator_of(v[0].dtype());
    return ir::apply(Complex, {convert(v[0], dtype), convert(v[1], dtype)});
  });
}

Tensor select(const Operand& condition, const Operand& on_true, const Operand& on_false) {
  return Call("select", {on_true, on_false}, {condition}).elementwise([](const Values& v) {
    return select(v[2], v[0], v[1]);
  });
}

Tensor convert(const Operand& x, DType dtype) {
  const auto build = [](const Values& v, DType dtype) -> detail::Built {
    if (!is_complex(v[0].dtype()) || is_complex(dtype)) return convert(v[0], dtype);
    return error("to {} would drop the imaginary parts; take tangram::real or tangram::abs first",
                 name_of(dtype));
  };
  return Call("convert", {x}).typed().one(with(dtype), build);
}

}  // namespace tangram
