#include <numbers>

#include "compiler/ad/rules.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Value;
using enum ir::OpKind;

// z = x^y, so dz = y x^(y-1) dx + z log(x) dy. Both coefficients are 0 · ∞ at x = 0, with limit 0.
Tangent linearize_pow(Op op, const Tangent& dx, const Tangent& dy) {
  const Value x = op.lhs();
  const Value y = op.rhs();
  Tangent dz = dx.zero(dx.type());
  if (!dx.is_zero()) {
    const Value lowered = pow(x, y - 1);
    // Where y is 0, a `lowered` that is infinite, or whose derivative is, has to stay out of it.
    const Value is_singular = equal(y, 0) & logical_not(is_finite(lowered * lowered));
    const Value frozen = stop_gradient(select(logical_not(is_finite(lowered)), 0, lowered));
    dz = (y * select(is_singular, frozen, lowered)) * dx;
  }
  if (!dy.is_zero()) dz = dz + (op.result() * log(select(equal(x, 0), 1, x))) * dy;
  return dz;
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
  rules.transpose(Add, Linearity::kJointly, [](const LinearOp& op, const Cotangent& dy) {
    op.send(0, [&] { return dy; });
    op.send(1, [&] { return dy; });
  });

  rules.linearize(Sub, [](Op, const Tangent& da, const Tangent& db) { return da - db; });
  rules.transpose(Sub, Linearity::kJointly, [](const LinearOp& op, const Cotangent& dy) {
    op.send(0, [&] { return dy; });
    op.send(1, [&] { return -dy; });
  });

  rules.linear(Neg, [](const ir::OpSpec&, const ir::Type&, const Cotangent& dy) { return -dy; });

  rules.linearize(Mul, [](Op op, const Tangent& da, const Tangent& db) {
    return op.rhs() * da + op.lhs() * db;
  });
  rules.transpose(Mul, Linearity::kOne, [](const LinearOp& op, const Cotangent& dy) {
    op.send(0, [&] { return dy * conj(op.operands[1].coefficient); });
    op.send(1, [&] { return dy * conj(op.operands[0].coefficient); });
  });

  // In this form the divisor is never squared, which could overflow.
  rules.linearize(Div, [](Op op, const Tangent& da, const Tangent& db) {
    return (da - op.result() * db) / op.rhs();
  });
  rules.transpose(Div, Linearity::kNumerator, [](const LinearOp& op, const Cotangent& dy) {
    op.send(0, [&] { return dy / conj(op.operands[1].coefficient); });
  });

  rules.linearize(Pow, linearize_pow);
  // a = q·b + r for a whole number q.
  rules.linearize(Rem, [](Op op, const Tangent& da, const Tangent& db) {
    if (db.is_zero()) return da;
    return da - ir::apply(Round, {(op.lhs() - op.result()) / op.rhs()}) * db;
  });
  rules.linearize(Hypot, [](Op op, const Tangent& da, const Tangent& db) {
    const Value length = select(equal(op.result(), 0), 1, op.result());
    const Tangent first = (op.lhs() / length) * da;
    return first + (op.rhs() / length) * db;
  });
  rules.linearize(Atan2, [](Op op, const Tangent& dy, const Tangent& dx) {
    const Value length = hypot(op.lhs(), op.rhs());
    const Tangent first = (op.rhs() / length) * dy;
    return (first - (op.lhs() / length) * dx) / length;
  });
}

void add_piecewise(Rules& rules) {
  for (ir::OpKind kind : {Sign, Floor, Ceil, Round, StopGradient, WithTangent}) rules.flat(kind, 0);
  rules.flat(NextAfter, 1);
  // The check stays with the derivative, which may be all that a call needs.
  rules.linear(Require, [](const LinearOp& op, const Cotangent& dy) {
    op.send(0, [&] {
      return dy.changed([&](Value y) {
        return ir::Builder::current().create(op.spec, join(ir::Values{y}, op.coefficients_from(1)));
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

  rules.linearize(Select,
                  [](Op op, const Tangents& d) { return select(op.operand(0), d[1], d[2]); });
  rules.transpose(Select, Linearity::kJointly, [](const LinearOp& op, const Cotangent& dy) {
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

// Accurate near 1 and -1.
Value one_minus_square(Value x) {
  const Value below = 1 - x;
  return below * (1 + x);
}

void add_inverse_functions(Rules& rules) {
  rules.linearize(Asin,
                  [](Op op, const Tangent& dx) { return dx / sqrt(one_minus_square(op.input())); });
  rules.linearize(
      Acos, [](Op op, const Tangent& dx) { return dx / -sqrt(one_minus_square(op.input())); });
  rules.linearize(Atan,
                  [](Op op, const Tangent& dx) { return dx / (1 + op.input() * op.input()); });
  rules.linearize(Asinh, [](Op op, const Tangent& dx) {
    const Value x = op.input();
    return dx / (is_complex(x.dtype()) ? sqrt(1 + x * x) : hypot(x, 1));
  });
  // One root of x² - 1 would be on the wrong branch in the left half-plane.
  rules.linearize(Acosh, [](Op op, const Tangent& dx) {
    const Value first = sqrt(op.input() - 1);
    return dx / (first * sqrt(op.input() + 1));
  });
  rules.linearize(Atanh,
                  [](Op op, const Tangent& dx) { return dx / one_minus_square(op.input()); });
}

void add_special_functions(Rules& rules) {
  const auto linearize_erf = [](Op op, const Tangent& dx) {
    const double scale = (op.kind() == Erf ? 2 : -2) * std::numbers::inv_sqrtpi;
    return (scale * exp(-(op.input() * op.input()))) * dx;
  };
  rules.linearize(Erf, linearize_erf);
  rules.linearize(Erfc, linearize_erf);
  rules.linearize(ErfInv, [](Op op, const Tangent& dx) {
    return (0.5 / std::numbers::inv_sqrtpi * exp(op.result() * op.result())) * dx;
  });
  rules.linearize(Lgamma, [](Op op, const Tangent& dx) { return polygamma(0, op.input()) * dx; });
  rules.linearize(Polygamma, [](Op op, const Tangent& dx) {
    return polygamma(op.spec().integer("order") + 1, op.input()) * dx;
  });
}

void add_transcendental(Rules& rules) {
  rules.linearize(Exp, [](Op op, const Tangent& dx) { return op.result() * dx; });
  rules.linearize(Expm1, [](Op op, const Tangent& dx) { return (op.result() + 1) * dx; });
  rules.linearize(Log, [](Op op, const Tangent& dx) { return dx / op.input(); });
  rules.linearize(Log1p, [](Op op, const Tangent& dx) { return dx / (op.input() + 1); });
  rules.linearize(Sin, [](Op op, const Tangent& dx) { return cos(op.input()) * dx; });
  rules.linearize(Cos, [](Op op, const Tangent& dx) { return -sin(op.input()) * dx; });
  rules.linearize(Tanh,
                  [](Op op, const Tangent& dx) { return (1 - op.result() * op.result()) * dx; });
  rules.linearize(Logistic,
                  [](Op op, const Tangent& dx) { return (op.result() * (1 - op.result())) * dx; });
  rules.linearize(Tan,
                  [](Op op, const Tangent& dx) { return (1 + op.result() * op.result()) * dx; });
  rules.linearize(Sinh, [](Op op, const Tangent& dx) { return cosh(op.input()) * dx; });
  rules.linearize(Cosh, [](Op op, const Tangent& dx) { return sinh(op.input()) * dx; });
  rules.linearize(Cbrt,
                  [](Op op, const Tangent& dx) { return dx / (3 * (op.result() * op.result())); });
  rules.linearize(Sqrt, [](Op op, const Tangent& dx) { return dx / (2 * op.result()); });
  rules.linearize(Rsqrt,
                  [](Op op, const Tangent& dx) { return (-0.5 * op.result() / op.input()) * dx; });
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
