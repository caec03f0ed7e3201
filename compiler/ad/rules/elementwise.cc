// A coefficient may be out of range where its product with the tangent is not. Such a one is
// applied as factors on one side of 1: in either order, what passes between them then lies between
// the tangent and the result.

#include <cmath>
#include <numbers>
#include <type_traits>

#include "compiler/ad/masks.h"
#include "compiler/ad/rules.h"
#include "compiler/ad/rules/widening.h"
#include "compiler/composites/marks.h"
#include "compiler/ir/scaling.h"
#include "runtime/float_format.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Value;
using enum ir::OpKind;

// For a rule that rounds: in f16 and bf16 it works in f32.
template <typename Rule>
void add_smooth(Rules& rules, ir::OpKind kind, Rule rule) {
  rules.linearize(kind, [rule](Op op, const Tangents& tangents) {
    return linearize_in(accumulator_of(op.result().dtype()), op, tangents,
                        [&](Op wide, const Tangents& d) {
                          if constexpr (std::is_invocable_v<Rule, Op, Tangent>) {
                            return rule(wide, d[0]);
                          } else {
                            return rule(wide, d[0], d[1]);
                          }
                        });
  });
}

// a · b · d. If a · b is out of range, the two are on one side of 1.
Tangent times_both(Value a, Value b, const Tangent& d) {
  if (d.is_zero()) return d;
  const Value both = a * b;
  const Value fits = is_normal(both);
  const Tangent first = select(fits, both, a) * d;
  return select(fits, 1, b) * first;
}

// y x^(y-1) dx. Below y = 1 that power leaves the range before x^y does, so its root is applied
// twice. All choices but for the sign go by y, and vanish if that is a constant.
Tangent tangent_by_base(Value x, Value y, const Tangent& dx) {
  if (dx.is_zero()) return dx;
  const Value is_below_one = less(real(y), 1);
  const Value is_halved = is_below_one & not_equal(y, 0);
  const Value exponent = y - 1;
  Value factor = y;
  if (is_float(x.dtype())) {
    // A negative base has no root, and a huge y - 1 is rounded to an even number.
    const Value is_huge = greater(y, std::ldexp(2.0, FloatFormat::of(x.dtype()).fraction_bits));
    const Value is_whole = equal(floor(y), y);
    const Value needs_size = is_whole & (is_halved | is_huge);
    const Value is_mirrored = needs_size & less(x, 0);
    const Value is_even = equal(2 * floor(0.5 * y), y);
    factor = select(is_mirrored & is_even, -y, y);
    x = select(is_mirrored, -x, x);
  }
  const Value lowered = pow(x, select(is_halved, 0.5 * exponent, exponent));
  // Where y is 0, a `lowered` that is infinite, or whose derivative is, has to stay out of it.
  const Value is_singular = equal(y, 0) & logical_not(is_finite(lowered * lowered));
  const Value frozen = stop_gradient(select(logical_not(is_finite(lowered)), 0, lowered));
  const Tangent first = (factor * select(is_singular, frozen, lowered)) * dx;
  return select(is_halved, lowered, 1) * first;
}

// z = x^y, so dz = y x^(y-1) dx + z log(x) dy. Both coefficients are 0 · ∞ at x = 0, with limit 0.
Tangent linearize_pow(Op op, const Tangent& dx, const Tangent& dy) {
  const Value x = op.lhs();
  Tangent by_base = tangent_by_base(x, op.rhs(), dx);
  if (dy.is_zero()) return by_base;
  return by_base + times_both(op.result(), log(select(equal(x, 0), 1, x)), dy);
}

// a = q·b + r for a whole number q.
Tangent linearize_rem(Op op, const Tangent& da, const Tangent& db) {
  if (db.is_zero()) return da;
  const Value multiple = stop_gradient(op.lhs() - op.result());
  const Value divisor = stop_gradient(op.rhs());
  const Value quotient = ir::apply(Round, {multiple / divisor});
  const Value fits = is_finite(quotient);
  const Tangent first = select(fits, quotient, multiple) * db;
  return da - first / select(fits, 1, divisor);
}

// 1 where `a` is the larger, 0 where `b` is, and half at a tie.
Value share_of_larger(Value a, Value b) {
  const Value wins = convert(greater(a, b), a.dtype());
  return select(equal(a, b), 0.5, wins);
}

Tangent linearize_extremum(Op op, const Tangent& da, const Tangent& db) {
  const auto term = [&](Value own, Value other, const Tangent& d) {
    if (d.is_zero()) return d;
    return (op.kind() == Max ? share_of_larger(own, other) : share_of_larger(other, own)) * d;
  };
  const Tangent first = term(op.lhs(), op.rhs(), da);
  return first + term(op.rhs(), op.lhs(), db);
}

void add_arithmetic(Rules& rules) {
  rules.linearize(Add, [](Op, const Tangent& da, const Tangent& db) { return da + db; });
  rules.transpose(Add, [](const LinearOp& op, const Cotangent& dy) {
    op.send(0, [&] { return dy; });
    op.send(1, [&] { return dy; });
  });

  rules.linearize(Sub, [](Op, const Tangent& da, const Tangent& db) { return da - db; });
  rules.transpose(Sub, [](const LinearOp& op, const Cotangent& dy) {
    op.send(0, [&] { return dy; });
    op.send(1, [&] { return -dy; });
  });

  rules.linear(Neg, [](const ir::OpSpec&, const ir::Type&, const Cotangent& dy) { return -dy; });

  rules.linearize(Mul, [](Op op, const Tangent& da, const Tangent& db) {
    return op.rhs() * da + op.lhs() * db;
  });
  rules.transpose(Mul, [](const LinearOp& op, const Cotangent& dy) {
    op.send(0, [&] { return dy * conj(op.operands[1].coefficient); });
    op.send(1, [&] { return dy * conj(op.operands[0].coefficient); });
  });

  // In this form the divisor is never squared, which could overflow.
  add_smooth(rules, Div, [](Op op, const Tangent& da, const Tangent& db) {
    const Tangent change = da - op.result() * db;
    // A reciprocal is at hand, and multiplying is several times as fast.
    return is_splat(op.lhs(), 1) ? op.result() * change : change / op.rhs();
  });
  rules.transpose(Div, [](const LinearOp& op, const Cotangent& dy) {
    op.send(0, [&] { return dy / conj(op.operands[1].coefficient); });
  });

  add_smooth(rules, Pow, linearize_pow);
  add_smooth(rules, Rem, linearize_rem);
  // The result is of no use here: it may have overflowed, or be subnormal.
  add_smooth(rules, Hypot, [](Op op, const Tangent& da, const Tangent& db) {
    const auto [along_a, along_b] = ir::ScaledPoint(op.lhs(), op.rhs()).direction();
    const Tangent first = along_a * da;
    return first + along_b * db;
  });
  add_smooth(rules, Atan2, [](Op op, const Tangent& dy, const Tangent& dx) {
    const ir::ScaledPoint point(op.lhs(), op.rhs());
    const Tangent first = times_both(point.b / point.square, point.scale, dy);
    return first - times_both(point.a / point.square, point.scale, dx);
  });
}

void add_piecewise(Rules& rules) {
  for (ir::OpKind kind : {Sign, Floor, Ceil, Round, StopGradient, WithTangent}) rules.flat(kind, 0);
  rules.flat(NextAfter, 1);
  // The check stays with the derivative, which may be all that a call needs.
  rules.linear(Require, [](const LinearOp& op, const Cotangent& dy) {
    op.send(0, [&] {
      return dy.changed([&](Value y) {
        return ir::Builder::current().create(op.spec,
                                             concat(ir::Values{y}, op.coefficients_from(1)));
      });
    });
  });
  rules.linearize(WithTangent, [](Op, const Tangent&, const Tangent& other) { return other; });
  rules.linearize(NextAfter, [](Op, const Tangent& from, const Tangent&) { return from; });
  rules.linear(ReducePrecision, [](const ir::OpSpec& spec, const ir::Type&, const Cotangent& dy) {
    return dy.changed([&](Value y) { return ir::Builder::current().create(spec, {{y}}); });
  });
  rules.linearize(Abs, [](Op op, const Tangent& dx) { return sign(op.input()) * dx; });
  rules.linearize(Max, linearize_extremum);
  rules.linearize(Min, linearize_extremum);

  rules.linearize(Select, [](Op op, const Tangents& d) {
    const Value condition = op.operand(0);
    return select(is_structural(condition) ? mark(condition, {ir::Role::kChoice}) : condition, d[1],
                  d[2]);
  });
  rules.transpose(Select, [](const LinearOp& op, const Cotangent& dy) {
    const Value condition = op.operands[0].coefficient;
    op.send(1, [&] { return dy.where(condition); });
    op.send(2, [&] { return dy.where(logical_not(condition)); });
  });

  rules.linear(Convert, [](const ir::OpSpec&, const ir::Type& input, const Cotangent& dy) {
    return convert(dy, input.dtype);
  });
}

void add_complex(Rules& rules) {
  rules.linear(Conj, [](const ir::OpSpec&, const ir::Type&, const Cotangent& dy) {
    return dy.changed(ir::conj);
  });
  rules.linear(Imag, [](const ir::OpSpec&, const ir::Type&, const Cotangent& dy) {
    return dy.changed([](Value y) { return complex(full_like(y, 0), y); });
  });
  rules.linear(Complex, [](const LinearOp& op, const Cotangent& dy) {
    op.send(0, [&] { return dy.changed(ir::real); });
    op.send(1, [&] { return dy.changed(ir::imag); });
  });
}

// 1 - x and 1 + x. A zero imaginary part keeps the sign that tells the side of a branch cut, which
// adding 1 + 0i, or subtracting from it, would lose.
Value one_minus(Value x) { return -(x - 1); }
Value one_plus(Value x) { return x - -1; }

Value times_i(Value z) {
  const Value real_part = -imag(z);
  return complex(real_part, real(z));
}

// Of a real number. The first form is accurate near 1 and -1, and the second's derivative near 0.
Value one_minus_square(Value x) {
  const Value below = 1 - x;
  const Value value = below * (1 + x);
  return with_tangent(value, 1 - x * x);
}

Tangent asin_rule(Value x, const Tangent& dx) {
  if (is_float(x.dtype())) return dx / sqrt(one_minus_square(x));
  const Tangent first = dx / sqrt(one_minus(x));
  return first / sqrt(one_plus(x));
}

Tangent atanh_rule(Value x, const Tangent& dx) {
  if (is_float(x.dtype())) return dx / one_minus_square(x);
  const Tangent first = dx / one_minus(x);
  return first / one_plus(x);
}

void add_inverse_functions(Rules& rules) {
  add_smooth(rules, Asin, [](Op op, const Tangent& dx) { return asin_rule(op.input(), dx); });
  add_smooth(rules, Acos, [](Op op, const Tangent& dx) { return -asin_rule(op.input(), dx); });
  add_smooth(rules, Atanh, [](Op op, const Tangent& dx) { return atanh_rule(op.input(), dx); });
  add_smooth(rules, Atan, [](Op op, const Tangent& dx) {
    const Value x = op.input();
    if (is_complex(x.dtype())) return atanh_rule(times_i(x), dx);
    const Value square = x * x;
    const Value dwarfs_one = greater(square, 1e18);
    const Tangent first = dx / select(dwarfs_one, x, 1 + square);
    return first / select(dwarfs_one, x, 1);
  });
  add_smooth(rules, Asinh, [](Op op, const Tangent& dx) {
    const Value x = op.input();
    return is_complex(x.dtype()) ? asin_rule(times_i(x), dx) : dx / hypot(x, 1);
  });
  // One root of x² - 1 would be on the wrong branch in the left half-plane.
  add_smooth(rules, Acosh, [](Op op, const Tangent& dx) {
    const Tangent first = dx / sqrt(op.input() - 1);
    return first / sqrt(one_plus(op.input()));
  });
}

Tangent linearize_erf(Op op, const Tangent& dx) {
  const Value x = op.input();
  const Value root = std::sqrt(2 * std::numbers::inv_sqrtpi) * exp((-0.5 * x) * x);
  const Tangent size = root * (root * dx);
  return op.kind() == Erf ? size : -size;
}

// Derivative number `order` of digamma is the next after y. Where it is out of range, y is a power
// of x, or of x - 1/2, to within rounding.
Tangent linearize_gamma(Op op, int64_t order, const Tangent& dx) {
  const Value x = op.input();
  const Value next = polygamma(order, x);
  const Value is_infinite = logical_not(is_finite(next));
  const Value at_pole = is_infinite & less(largest_part(x), 0.5);
  const auto n = static_cast<double>(order);
  Value factor = select(at_pole, order == 0 ? full_like(x, -1) : -n * op.result(), next);
  Value divisor = select(at_pole, x, 1);
  if (order > 1) {
    const Value is_small = logical_not(is_normal(next) | is_infinite);
    const Value is_far = is_small & greater(x, 1);
    factor = select(is_far, (1 - n) * op.result(), factor);
    divisor = select(is_far, x - 0.5, divisor);
  }
  return (factor * dx) / divisor;
}

void add_special_functions(Rules& rules) {
  add_smooth(rules, Erf, linearize_erf);
  add_smooth(rules, Erfc, linearize_erf);
  add_smooth(rules, ErfInv, [](Op op, const Tangent& dx) {
    return (0.5 / std::numbers::inv_sqrtpi * exp(op.result() * op.result())) * dx;
  });
  add_smooth(rules, Lgamma, [](Op op, const Tangent& dx) { return linearize_gamma(op, 0, dx); });
  add_smooth(rules, Polygamma, [](Op op, const Tangent& dx) {
    return linearize_gamma(op, op.get(ir::attr::order) + 1, dx);
  });
}

// Away from the real axis, 1 + tan² cancels.
Tangent linearize_tan(Op op, const Tangent& dx) {
  const Value x = op.input();
  if (is_float(x.dtype())) return (1 + op.result() * op.result()) * dx;
  const double limit = (FloatFormat::of(x.dtype()).bias() + 1) * std::numbers::ln2;
  const Value cosine = cos(x);
  return select(greater(largest_part(imag(x)), limit), dx.zero(dx.type()), dx / cosine / cosine);
}

void add_transcendental(Rules& rules) {
  add_smooth(rules, Exp, [](Op op, const Tangent& dx) { return op.result() * dx; });
  add_smooth(rules, Expm1, [](Op op, const Tangent& dx) {
    const Value root = exp(rescaled(op.input(), full_like(real(op.input()), 0.5)));
    return root * (root * dx);
  });
  add_smooth(rules, Log, [](Op op, const Tangent& dx) { return dx / op.input(); });
  add_smooth(rules, Log1p, [](Op op, const Tangent& dx) { return dx / (op.input() + 1); });
  add_smooth(rules, Sin, [](Op op, const Tangent& dx) { return cos(op.input()) * dx; });
  add_smooth(rules, Cos, [](Op op, const Tangent& dx) { return -sin(op.input()) * dx; });
  add_smooth(rules, Tanh,
             [](Op op, const Tangent& dx) { return (1 - op.result() * op.result()) * dx; });
  add_smooth(rules, Logistic,
             [](Op op, const Tangent& dx) { return (op.result() * (1 - op.result())) * dx; });
  add_smooth(rules, Tan, linearize_tan);
  add_smooth(rules, Sinh, [](Op op, const Tangent& dx) { return cosh(op.input()) * dx; });
  add_smooth(rules, Cosh, [](Op op, const Tangent& dx) { return sinh(op.input()) * dx; });
  add_smooth(rules, Cbrt,
             [](Op op, const Tangent& dx) { return dx / (3 * (op.result() * op.result())); });
  add_smooth(rules, Sqrt, [](Op op, const Tangent& dx) { return dx / (2 * op.result()); });
  add_smooth(rules, Rsqrt, [](Op op, const Tangent& dx) {
    const Value y = op.result();
    return y * (y * (full_like(y, -0.5) * (y * dx)));
  });
}

}  // namespace

void add_elementwise_rules(Rules& rules) {
  add_arithmetic(rules);
  add_piecewise(rules);
  add_complex(rules);
  add_transcendental(rules);
  add_inverse_functions(rules);
  add_special_functions(rules);
}

}  // namespace tangram::ad
